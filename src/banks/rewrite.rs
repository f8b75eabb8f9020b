//! Applies a bank rule's rewrite.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::tables::{Surroundings, root};
use super::{Assigned, Assigner};
use crate::legalize::Refusal;
use crate::mir::{Flags, Function, Inst, InstData, Name, Opcode, Operand, Reg, Ty};
use crate::rules::banks::BankQuery;
use crate::rules::rewrite::{
    Built, Inquiry, Instruction, Made, Match, Output, Replaced, ResultBuilder, Rewrite, Root,
};
use crate::rules::{Scope, Subtarget};

impl Assigner<'_, '_> {
    pub(super) fn rewrite(&mut self, inst: Inst, rewrite: &Rewrite, asking: BankQuery) -> Assigned {
        let data = *self.editor.inst(inst);
        let types: SmallVec<[Ty; 2]> = self
            .editor
            .results(inst)
            .map(|it| self.editor.ty(it))
            .collect();
        let mut output = Rewriter {
            root: root(self.editor, inst),
            assigner: self,
            inst,
            asking,
            refusal: None,
        };
        let mut found = Match::EMPTY;
        let fits =
            output.with_site(|site, root| found.operands(site, &rewrite.patterns, &root.args));
        let choose = || output.evaluate(&found, |scope| rewrite.chosen(scope));
        let chosen = rewrite.only_way().or_else(choose);
        let Some(Ok(replacement)) = chosen.filter(|_| fits) else {
            return Err(self.refusal(inst, "the rewrite does not fit its operands"));
        };
        let mut builder = ResultBuilder {
            output: &mut output,
            rules: asking.rules,
            replaced: Replaced {
                opcode: data.opcode,
                flags: data.flags,
                mem: data.mem(),
                fast_math: data.flags & Flags::FAST_MATH,
                usual_type: asking.query.types[0],
            },
            found,
        };
        let values = builder.build(replacement, &types).map(|values| {
            let free = values.into_iter().map(|it| builder.out_of_class(it));
            free.collect::<SmallVec<[Reg; 2]>>()
        });
        if let Some(refusal) = output.refusal {
            return Err(refusal);
        }
        let values = values.map_err(|misfit| self.refusal(inst, &misfit.to_string()))?;
        if values.iter().map(|&it| self.editor.ty(it)).ne(types) {
            return Err(self.refusal(inst, "the rewrite gives another type"));
        }
        self.replace(inst, &values)
    }
}

struct Rewriter<'r, 'a, 'f> {
    assigner: &'r mut Assigner<'a, 'f>,
    /// The instruction that is replaced. All that is built goes before it.
    inst: Inst,
    root: Root,
    asking: BankQuery<'r>,
    /// The first, after which nothing is built.
    refusal: Option<Refusal>,
}

impl Rewriter<'_, '_, '_> {
    fn with_site<T>(&mut self, work: impl FnOnce(&mut Surroundings, &Root) -> T) -> T {
        let assigner = &mut *self.assigner;
        let (homes, shared) = (&*assigner.homes, assigner.context.banks.shared);
        let mut site = Surroundings {
            editor: assigner.editor,
            module: assigner.context.module,
            known: assigner.known,
            is_in_lanes: &|reg| homes[reg] != Some(shared),
        };
        work(&mut site, &self.root)
    }

    fn put(&mut self, data: InstData, defs: &[Operand], args: &[Operand]) {
        if self.refusal.is_none() {
            let inst = self
                .assigner
                .editor
                .insert_operands(self.inst, data, defs, args);
            self.refusal = self.assigner.decide_new(inst).err();
        }
    }

    fn put_made(&mut self, made: Made, name: Name) {
        let defs: SmallVec<[Operand; 2]> = made.defs.iter().map(|&def| def.into()).collect();
        self.put(made.data(name), &defs, made.args);
    }
}

impl Output<'_> for Rewriter<'_, '_, '_> {
    const IMPOSES_TYPES: bool = true;

    fn subtarget(&self) -> &Subtarget {
        self.asking.subtarget
    }

    fn function(&self) -> &Function {
        self.assigner.editor
    }

    fn evaluate<T>(&mut self, found: &Match, evaluate: impl FnOnce(&Scope) -> T) -> T {
        let asking = self.asking;
        self.with_site(|site, root| {
            let facts = Inquiry::new(site, root, *found);
            asking.evaluate(Some(&facts), evaluate).0
        })
    }

    fn reg(&mut self, ty: Ty, class: Name) -> Reg {
        self.assigner.editor.reg_in_class(ty, class)
    }

    fn is_new(&self, reg: Reg) -> bool {
        reg.index() >= self.assigner.first_new_reg
    }

    fn integer(&mut self, ty: Ty, value: i64) -> Reg {
        let result = self.reg(ty, Name::NONE);
        let value = Operand::int(ty.bits(), value);
        self.put(Opcode::Constant.into(), &[result.into()], &[value]);
        result
    }

    fn float(&mut self, _: Ty, _: f64) -> Built<Reg> {
        Err("a bank rule writes a float by its bits".into())
    }

    fn copy(&mut self, to: Operand, from: Operand) {
        self.put(Opcode::Copy.into(), &[to], &[from]);
    }

    fn emit(&mut self, mut made: Made) -> Built<()> {
        let editor = &mut *self.assigner.editor;
        match (made.opcode, made.defs, made.args) {
            // So one rule can cast whatever type it meets.
            (Opcode::Bitcast, &[to], &[Operand::Reg(from, _)])
                if editor.ty(to) == editor.ty(from) =>
            {
                editor.replace_uses(to, from);
                return Ok(());
            }
            (_, _, &[Operand::Intrinsic(name), ..])
                if self.assigner.context.lanes.is_convergent(name) =>
            {
                made.opcode = Opcode::IntrinsicConvergent
            }
            _ => {}
        }
        self.put_made(made, Name::NONE);
        Ok(())
    }

    fn emit_declared(&mut self, instruction: &Instruction, made: Made) {
        self.put_made(made, instruction.name);
    }
}
