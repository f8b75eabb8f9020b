//! Checks a pass that runs the arms of branches for all lanes, and makes selects of their PHIs.
//!
//! What has left its block must be harmless for any operands, and each select must give what its PHI got on each edge.
//! Which lanes run afterwards is left to the trials of the whole function.

use super::local::{Fault, Findings};
use crate::mir::Opcode::*;
use crate::mir::{Block, DataFlow, Function, Inst, Reg, Ty};

pub(super) fn check([input, output]: [&Function; 2]) -> Findings {
    let flattening = Flattening {
        input,
        output,
        before: DataFlow::of(input),
        after: DataFlow::of(output),
    };
    let home = |inst| flattening.after.home(inst);
    let mut findings = Findings::default();
    for &block in input.layout() {
        for &inst in input
            .block(block)
            .insts
            .iter()
            .filter(|&&it| home(it) != Some(block))
        {
            let problem = match home(inst) {
                Some(_) if !is_harmless(input, inst) => "now runs for other lanes too",
                None if input.is_phi(inst) && flattening.chooses_alike(inst).is_none() => {
                    "now gives another value"
                }
                None if !input.is_phi(inst) && !flattening.only_steers(inst) => "is gone",
                _ => {
                    findings.changed += 1;
                    findings.checked += 1;
                    continue;
                }
            };
            let details = format!(
                "in `{}`, a `{}` {problem}",
                input.quote_operand(block.into()),
                input.opcode(inst).name()
            );
            let suspects = Vec::new();
            findings.fault.get_or_insert(Fault { details, suspects });
        }
    }
    findings
}

fn is_harmless(function: &Function, inst: Inst) -> bool {
    let opcode = function.opcode(inst);
    let divides = matches!(opcode, Sdiv | Udiv | Srem | Urem | Sdivrem | Udivrem);
    function.is_debug(inst) || opcode.is_pure() && !divides
}

struct Flattening<'a> {
    input: &'a Function,
    output: &'a Function,
    before: DataFlow,
    after: DataFlow,
}

impl Flattening<'_> {
    /// A branch, or an intrinsic that parts lanes or brings them together.
    fn only_steers(&self, inst: Inst) -> bool {
        let input = self.input;
        let parts_lanes =
            |inst| !input.intrinsic_name(inst).is_none() && input.result_ty(inst) == Ty::S1;
        let reads_waiting = |mask| self.before.definition(mask).is_some_and(parts_lanes);
        matches!(input.opcode(inst), Br | Brcond)
            || parts_lanes(inst)
            || input.result(inst).is_none() && input.sources(inst).any(reads_waiting)
    }

    /// `Some` if the output's definition of the result of `phi` refines it.
    fn chooses_alike(&self, phi: Inst) -> Option<()> {
        let (input, output) = (self.input, self.output);
        let choice = self.after.definition(input.result(phi)?)?;
        let is_undefined = |value| {
            self.before
                .definition(value)
                .is_some_and(|it| input.opcode(it) == ImplicitDef)
        };
        let is_alike = match (
            output.opcode(choice),
            &output.sources(choice).collect::<Vec<_>>()[..],
        ) {
            (Freeze, &[only]) => input.sources(phi).all(|it| it == only || is_undefined(it)),
            (Select, &[condition, if_true, if_false]) => {
                let [first, second] = input.incoming(phi).collect::<Vec<_>>()[..] else {
                    return None;
                };
                let as_skip = |((skipped, fork), (taken, _))| {
                    Some((self.is_taken_if(fork, condition)?, taken, skipped))
                };
                match [(first, second), (second, first)]
                    .into_iter()
                    .find_map(as_skip)?
                {
                    (true, taken, skipped) => (if_true, if_false) == (taken, skipped),
                    (false, taken, skipped) => (if_true, if_false) == (skipped, taken),
                }
            }
            _ => false,
        };
        is_alike.then_some(())
    }

    /// The value of `condition` in the lanes that take the branch of `fork`. The intrinsic that parts them reads the
    /// condition, or else it lets those run that an earlier one has made wait.
    fn is_taken_if(&self, fork: Block, condition: Reg) -> Option<bool> {
        let input = self.input;
        let mut insts = input.block(fork).insts.iter().rev();
        let branch = insts.find(|&&it| input.opcode(it) == Brcond)?;
        let operand_of_maker = |reg| input.sources(self.before.definition(reg)?).next();
        let operand = operand_of_maker(input.sources(*branch).next()?)?;
        match operand == condition {
            true => Some(true),
            false => (operand_of_maker(operand)? == condition).then_some(false),
        }
    }
}
