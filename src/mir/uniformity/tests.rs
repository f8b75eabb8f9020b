//! A register's name says what it must be found to be: `%u_…` uniform, and `%d_…` divergent.

use super::*;
use crate::mir::Opcode;
use crate::text::{AnyTarget, parse};

/// `$lane` differs between lanes. At `PART`, some lanes go to the block that it names, and wait there.
struct Toy;

impl LaneFacts for Toy {
    fn variance(&self, function: &Function, inst: Inst) -> Variance {
        let is_lane =
            |arg: &Operand| matches!(*arg, Operand::Physical(name, _) if name.as_str() == "lane");
        match function.opcode_name(inst) {
            "FIRST_LANE" => Variance::Uniform,
            _ if function.args(inst).iter().any(is_lane) => Variance::Divergent,
            _ => Variance::ByOperands,
        }
    }

    fn is_shared(&self, function: &Function, reg: Reg) -> bool {
        function.reg(reg).class.as_str() == "scalar"
    }

    fn waiting_place(&self, function: &Function, block: Block) -> Option<Block> {
        let mut insts = function.block(block).insts.iter();
        let branch = insts.find(|&&inst| function.opcode_name(inst) == "PART")?;
        function.args(*branch).iter().find_map(|arg| arg.block())
    }
}

const ENTRY: &str =
    "bb.0:; %d_lane = COPY $lane; %u_one = G_CONSTANT i32 1; %u_two = G_CONSTANT i32 2;
    %d_test:_(s1) = G_TRUNC %d_lane; %u_test:_(s1) = G_TRUNC %u_one;";

/// `body` goes on after [`ENTRY`]. A `;` ends a line, and a result with no type is an `s32`.
fn check(body: &str) -> (Function, Uniformity) {
    let mut source = String::from("---\nname: f\nbody: |\n");
    for line in format!("{ENTRY}{body}").split(';').map(str::trim) {
        let indent = if line.starts_with("bb.") { 2 } else { 4 };
        let line = match line.split_once(" = ") {
            Some((def, rest)) if !def.contains(':') => format!("{def}:_(s32) = {rest}"),
            _ => line.to_owned(),
        };
        source += &format!("{:indent$}{line}\n", "");
    }
    let function = parse(&source, &AnyTarget).unwrap().functions.remove(0);
    let uniformity = Uniformity::new(&function, &Toy);
    for reg in function.insts().flat_map(|inst| function.results(inst)) {
        let name = function.spell(function.reg(reg).name);
        assert_eq!(uniformity.is_uniform(reg), name.starts_with("u_"), "{name}");
    }
    (function, uniformity)
}

#[test]
fn divergence_follows_operands_until_the_target_stops_it() {
    check(
        "%u_sum = G_ADD %u_one, %u_two; %d_sum = G_ADD %u_sum, %d_lane; %u_first = FIRST_LANE %d_sum;
        %u_shared:scalar(s32) = COPY %d_sum; %u_both = G_ADD %u_first, %u_shared",
    );
}

#[test]
fn a_phi_is_divergent_only_where_parted_lanes_meet() {
    let (function, uniformity) = check(
        "PART %bb.4; G_BR %bb.1;
        bb.1:; G_BRCOND %u_test, %bb.3; G_BR %bb.2;
        bb.2:; G_BR %bb.3;
        bb.3:; %u_inner = G_PHI %u_one, %bb.1, %u_two, %bb.2; G_BR %bb.4;
        bb.4:; %d_join = G_PHI %u_one, %bb.0, %u_inner, %bb.3; %u_same = G_PHI %u_one, %bb.0, %u_one, %bb.3",
    );
    let is_parted = |&block: &Block| uniformity.is_parted(block);
    let parted: Vec<bool> = function.layout().iter().map(is_parted).collect();
    assert_eq!(parted, [false, true, true, true, false]);
}

#[test]
fn a_counter_is_uniform_in_a_loop_that_lanes_leave_and_late_after_it() {
    let (function, uniformity) = check(
        "G_BR %bb.1;
        bb.1:; %u_count = G_PHI %u_one, %bb.0, %u_next, %bb.2; %u_five = G_CONSTANT i32 5; G_BR %bb.2;
        bb.2:; %u_next = G_ADD %u_count, %u_one; PART %bb.3; G_BR %bb.1;
        bb.3:; %d_last = G_PHI %u_next, %bb.2; %u_kept = G_PHI %u_two, %bb.2; G_BR %bb.4;
        bb.4:; %d_late = G_ADD %u_count, %u_one; %u_timeless = G_ADD %u_five, %u_one",
    );
    let blocks = function.layout();
    let phi = function.block(blocks[1]).insts[0];
    assert_eq!(function.inst(phi).opcode, Opcode::Phi);
    let count = function.results(phi).next().unwrap();
    assert!(!uniformity.is_late(count, blocks[2]));
    assert!(uniformity.is_late(count, blocks[3]) && uniformity.is_late(count, blocks[4]));
}

#[test]
fn an_exit_that_is_also_reached_past_its_loop_gathers_only_the_loops_values() {
    check(
        "G_BRCOND %u_test, %bb.2; G_BR %bb.1;
        bb.1:; %u_count = G_PHI %u_one, %bb.0, %u_next, %bb.1; %u_next = G_ADD %u_count, %u_one;
        PART %bb.2; G_BR %bb.1;
        bb.2:; %d_last = G_PHI %u_one, %bb.0, %u_next, %bb.1; %u_way = G_PHI %u_one, %bb.0, %u_two, %bb.1",
    );
}

#[test]
fn two_back_edges_to_one_head_are_two_loops() {
    check(
        "G_BR %bb.1;
        bb.1:; %u_first = FIRST_LANE %d_lane; PART %bb.2; G_BR %bb.1;
        bb.2:; %d_between = G_ADD %u_first, %u_one; %u_second = FIRST_LANE %d_lane;
        %u_in_time = G_ADD %u_second, %u_one; PART %bb.3; G_BR %bb.1;
        bb.3:; %d_after = G_ADD %u_second, %u_one",
    );
}

#[test]
fn a_use_in_a_loop_is_late_if_its_exit_leads_back_to_it() {
    check(
        "G_BR %bb.1;
        bb.1:; %u_first = FIRST_LANE %d_lane; G_BR %bb.2;
        bb.2:; %d_use = G_ADD %u_first, %u_one; PART %bb.3; G_BR %bb.1;
        bb.3:; G_BRCOND %u_test, %bb.2; G_BR %bb.4;
        bb.4:; %u_end = G_ADD %u_one, %u_one",
    );
}

#[test]
fn a_uniform_loop_inside_a_divergent_branch_has_no_late_use() {
    check(
        "PART %bb.3; G_BR %bb.1;
        bb.1:; %u_count = G_PHI %u_one, %bb.0, %u_next, %bb.1; %u_next = G_ADD %u_count, %u_one;
        G_BRCOND %u_test, %bb.1; G_BR %bb.2;
        bb.2:; %u_after = G_ADD %u_next, %u_one; G_BR %bb.3;
        bb.3:; %d_join = G_PHI %u_one, %bb.0, %u_after, %bb.2",
    );
}

#[test]
fn a_plain_branch_parts_lanes_once_its_condition_is_found_to_diverge() {
    check(
        "G_BRCOND %u_test, %bb.6; G_BR %bb.1;
        bb.1:; G_BRCOND %d_test, %bb.3; G_BR %bb.2;
        bb.2:; G_BR %bb.3;
        bb.3:; %d_join = G_PHI %u_one, %bb.1, %u_two, %bb.2; %d_again:_(s1) = G_TRUNC %d_join;
        G_BRCOND %d_again, %bb.5; G_BR %bb.4;
        bb.4:; G_BR %bb.5;
        bb.5:; %d_second = G_PHI %u_one, %bb.3, %u_two, %bb.4; G_BR %bb.6;
        bb.6:; %u_outer = G_PHI %u_one, %bb.0, %u_two, %bb.5",
    );
}

#[test]
fn lanes_may_meet_at_either_entry_of_an_irreducible_loop() {
    check(
        "G_BRCOND %d_test, %bb.1; G_BR %bb.2;
        bb.1:; %d_left = G_PHI %u_one, %bb.0, %u_two, %bb.2; G_BRCOND %u_test, %bb.2; G_BR %bb.3;
        bb.2:; %d_right = G_PHI %u_one, %bb.0, %u_two, %bb.1; G_BRCOND %u_test, %bb.1; G_BR %bb.3;
        bb.3:; %d_end = G_PHI %u_one, %bb.1, %u_two, %bb.2",
    );
}

#[test]
fn what_leaves_a_loop_by_a_plain_divergent_branch_is_late() {
    check(
        "G_BR %bb.1;
        bb.1:; %u_first = FIRST_LANE %d_lane; G_BRCOND %d_test, %bb.3; G_BR %bb.2;
        bb.2:; G_BRCOND %u_test, %bb.1; G_BR %bb.4;
        bb.3:; %d_late = G_ADD %u_first, %u_one; G_BR %bb.4;
        bb.4:; %d_end = G_PHI %u_one, %bb.2, %u_two, %bb.3",
    );
}

#[test]
fn a_second_analysis_sees_that_a_branch_is_masked_no_more() {
    let (mut function, _) = check(
        "PART %bb.2; G_BR %bb.1;
        bb.1:; G_BR %bb.2;
        bb.2:; %d_join = G_PHI %u_one, %bb.0, %u_two, %bb.1",
    );
    let find = |name| {
        function
            .insts()
            .find(|&it| function.opcode_name(it) == name)
    };
    let (branch, phi) = (find("PART").unwrap(), find("G_PHI").unwrap());
    function.inst_mut(branch).name = "SKIP".into();
    assert!(!Uniformity::new(&function, &Toy).gives_divergent(&function, phi));
}
