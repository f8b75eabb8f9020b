//! Gives each register of a legal function a bank, on a machine whose lanes run in lockstep. [`cpu`] does it for
//! the others.
//!
//! One walk in reverse post-order asks the [tables](crate::rules::banks) about each instruction, and tells them whether
//! it is `uniform`: whether all that it reads lies in the shared bank. So a value is shared only if the machine's
//! scalar unit can compute it, and what the lanes compute stays with them.
//!
//! Two things cannot be seen from an instruction's operands, and are settled before the walk, by the uniformity
//! analysis: the banks of [`phis`], and the [`late`] uses of a value after lanes have left its loop one by one.

pub(crate) mod cpu;
mod late;
mod moves;
mod phis;
mod pieces;
mod rewrite;
mod scalars;
mod starts;
mod tables;
mod walk;

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use crate::legalize::{Legalizer, Refusal};
use crate::mir::{
    Cfg, Editor, Function, Inst, KnownBits, LaneFacts, Module, Name, Opcode, Operand, Place, Reg,
    Ty, Uniformity,
};
use crate::rules::banks::{Bank, BankRuleId, Banks};
use crate::rules::{Rules, Subtarget};
use tables::{Memory, Tables};

/// What must be known of a machine besides its tables.
pub(crate) trait Lanes: LaneFacts + Sync {
    /// The convergent intrinsic that gives a word of the first running lane.
    fn first_lane(&self) -> Name;

    /// The opcode that makes a mask of a shared truth value.
    fn truth_to_mask(&self) -> Name;

    /// The physical register that says which lanes run.
    fn running_lanes(&self) -> Name;

    /// Moves a word into the running lanes, by an instruction that the host leaves where it is. Each new
    /// register gets a bank or a class.
    fn latch_word(&self, editor: &mut Editor, place: Place, word: Reg, is_shared: bool) -> Reg;

    /// Whether one instruction moves two words of zeros into the lanes.
    fn moves_pairs(&self, subtarget: &Subtarget) -> bool;

    /// For an intrinsic that a bank rule makes.
    fn is_convergent(&self, intrinsic: Name) -> bool;

    /// Whether `user` needs the wave's latest value of a word, and not the one that each lane last saw.
    fn reads_latest(&self, function: &Function, user: Inst) -> bool;

    /// Puts each of the instructions in a loop. All registers have their banks, and the new ones must get theirs.
    fn run_for_each_value(
        &self,
        function: &mut Function,
        module: &Module,
        subtarget: &Subtarget,
        repeated: &[Repeated],
    ) -> Result<(), Refusal>;
}

/// An instruction that must run once for each combination of values that some of its arguments have in the lanes.
pub(crate) struct Repeated {
    pub inst: Inst,
    /// The places of those arguments.
    pub args: SmallVec<[usize; 2]>,
}

/// One use of a bank rule.
#[derive(Clone, Copy)]
pub(crate) struct Decided {
    /// The instruction of the input that led to it.
    pub origin: Option<Inst>,
    pub opcode: Opcode,
    /// Of an intrinsic or of a target's opcode.
    pub name: Name,
    pub is_uniform: bool,
    /// How many rules have led to it.
    pub depth: u32,
    pub rule: BankRuleId,
}

/// What is kept from one function to the next.
#[derive(Default)]
pub(crate) struct Workspace {
    cpu: cpu::Workspace,
    memory: Memory,
    homes: Homes,
    known: KnownBits,
    /// Set to `Some` to have each decision added.
    pub trace: Option<Vec<Decided>>,
}

impl Workspace {
    pub fn free_storage(&mut self) {
        (self.cpu, self.homes, self.known) = Default::default();
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub rules: &'a Rules,
    pub legalizer: &'a Legalizer,
    pub banks: &'a Banks,
    pub lanes: &'a dyn Lanes,
    pub subtarget: &'a Subtarget,
    pub module: &'a Module,
}

type Homes = SecondaryMap<Reg, Option<Bank>>;
type Assigned<T = ()> = Result<T, Refusal>;

struct Assigner<'a, 'f> {
    editor: &'a mut Editor<'f>,
    context: Context<'a>,
    tables: Tables<'a>,
    /// The bank of each register that the walk has seen. Until its end, only a pinned register has a class or a bank
    /// in the function.
    homes: &'a mut Homes,
    known: &'a mut KnownBits,
    /// Which values are the same in all lanes, wherever they lie. Found only if some table may ask.
    uniformity: Option<Uniformity>,
    repeated: Vec<Repeated>,
    /// The results of the latches that must hold a computation in its loop.
    firm_latches: EntitySet<Reg>,
    /// The instructions that give or take a shared truth value, and may have to change when that becomes a word.
    on_truths: Vec<Inst>,
    first_new_reg: usize,
    /// How many rules have led to the instruction in hand.
    depth: u32,
    trace: Option<&'a mut Vec<Decided>>,
}

pub(crate) fn assign(workspace: &mut Workspace, context: Context, editor: &mut Editor) -> Assigned {
    workspace.homes.clear();
    workspace.homes.resize(editor.reg_count());
    workspace.known.clear();
    let mut assigner = Assigner {
        first_new_reg: editor.reg_count(),
        editor,
        context,
        tables: Tables::new(&mut workspace.memory, context),
        homes: &mut workspace.homes,
        known: &mut workspace.known,
        uniformity: None,
        repeated: Vec::new(),
        firm_latches: EntitySet::new(),
        on_truths: Vec::new(),
        depth: 0,
        trace: workspace.trace.as_mut(),
    };
    assigner.run()?;
    assigner.finish()
}

impl Assigner<'_, '_> {
    fn run(&mut self) -> Assigned {
        let editor = &*self.editor;
        if editor.insts().any(|it| self.tables.may_repeat(editor, it)) {
            self.uniformity = Some(Uniformity::new(editor, self.context.lanes));
        }
        let has_edges = |&block| !editor.block(block).successors.is_empty();
        if !editor.layout().iter().any(has_edges) {
            return self.walk(&Cfg::of_order_alone(editor).order);
        }
        let scalars = self.find_scalars();
        self.latch_late_uses(&scalars)?;
        self.place_phis(&scalars);
        self.walk(scalars.block_order())?;
        self.bring_phi_inputs(&scalars)
    }

    /// Writes the banks into the function, and makes each shared truth value a word.
    fn finish(self) -> Assigned {
        let Context {
            banks, subtarget, ..
        } = self.context;
        let word = subtarget.word();
        let editor = self.editor;
        editor.commit();
        for &inst in &self.on_truths {
            widen_truth(editor, inst, word);
        }
        for (reg, &home) in self.homes.iter() {
            let Some(bank) = home else {
                continue;
            };
            if editor.reg(reg).class.is_none() {
                editor.set_class(reg, banks.all[bank].name);
            }
            if bank == banks.shared && editor.ty(reg) == Ty::S1 {
                editor.set_type(reg, word);
            }
        }
        editor.header_mut().has_banks = true;
        if self.repeated.is_empty() {
            return Ok(());
        }
        let Context { lanes, module, .. } = self.context;
        editor
            .lend(|function| lanes.run_for_each_value(function, module, subtarget, &self.repeated))
    }
}

/// Makes `inst` fit its shared truth values, which are about to become words.
fn widen_truth(editor: &mut Editor, inst: Inst, word: Ty) {
    match editor.opcode(inst) {
        Opcode::Constant => {
            let truth = editor.args(inst)[0].imm().unwrap_or_default() & 1;
            editor.set_bare_arg(inst, 0, Operand::int(word.bits(), truth));
        }
        _ => editor.inst_mut(inst).opcode = Opcode::Copy,
    }
}
