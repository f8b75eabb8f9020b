//! The question that an instruction puts to the tables.

use crate::legalize::Legalizer;
use crate::legalize::op::Place;
use crate::mir::{Function, Inst, Mem, MemData, Opcode, Operand, Reg, Ty};
use crate::rules::{Query, TableId};

fn is_copy(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Memcpy | Opcode::Memmove)
}

impl Legalizer {
    /// `None` for an intrinsic that the tables do not mention, or an instruction that is not generic.
    #[inline(always)]
    pub(crate) fn query_of(&self, f: &Function, inst: Inst) -> Option<Query> {
        let data = f.inst(inst);
        let (defs, args) = f.defs_and_args(inst);
        let def = |index: usize| defs.get(index)?.reg();
        self.query_operands(f, data.opcode, def, args, data.mems())
    }

    #[inline(always)]
    pub(crate) fn query_operands(
        &self,
        f: &Function,
        opcode: Opcode,
        def: impl Fn(usize) -> Option<Reg>,
        args: &[Operand],
        mems: impl Iterator<Item = Mem>,
    ) -> Option<Query> {
        // A copy has two, and is as hard to do as the one that is aligned worse.
        let mut mems = mems.map(|mem| f.mem(mem));
        let mem = match (mems.next(), mems.next()) {
            (Some(first), Some(second)) if is_copy(opcode) && second.align() < first.align() => {
                Some(second)
            }
            (first, _) => first,
        };
        let ty = |reg: Option<Reg>| reg.map_or(Ty::NONE, |reg| f.ty(reg));
        let type_at = |place: Place| match place {
            Place::Nowhere => Ty::NONE,
            Place::Def(index) => ty(def(index.into())),
            Place::Arg(index) => ty(args.get(usize::from(index)).and_then(|arg| arg.reg())),
        };
        let (table, [first, second, third]) = if opcode.is_intrinsic() {
            self.intrinsic_question(f, &def, args)?
        } else if opcode.is_generic() {
            let [first, second, third] = self.type_places[opcode as usize];
            let types = [type_at(first), type_at(second), type_at(third)];
            (self.rules.table(opcode), types)
        } else {
            return None;
        };
        Some(Query {
            table,
            ..self.query(opcode, &[first, second, third], mem)
        })
    }

    /// An intrinsic's table, and the types of its first three registers, results first.
    #[inline(never)]
    fn intrinsic_question(
        &self,
        f: &Function,
        def: &dyn Fn(usize) -> Option<Reg>,
        args: &[Operand],
    ) -> Option<(TableId, [Ty; 3])> {
        let Operand::Intrinsic(name) = *args.first()? else {
            return None;
        };
        let table = self.rules.intrinsic_table(name)?;
        let mut regs = (0..)
            .map_while(def)
            .chain(args.iter().filter_map(|arg| arg.reg()));
        let types: [Ty; 3] = std::array::from_fn(|_| regs.next().map_or(Ty::NONE, |reg| f.ty(reg)));
        Some((table, types))
    }

    #[inline(always)]
    pub(crate) fn query(&self, opcode: Opcode, types: &[Ty], mem: Option<&MemData>) -> Query {
        Query {
            table: self.rules.table(opcode),
            types: std::array::from_fn(|index| types.get(index).copied().unwrap_or_default()),
            mem_type: mem.map_or(Ty::NONE, |mem| mem.ty),
            mem_align: mem.map_or(0, |mem| mem.align().min(1 << 16) as u32),
            atomic: mem.is_some_and(MemData::is_atomic),
            volatile: mem.is_some_and(MemData::is_volatile),
        }
    }
}
