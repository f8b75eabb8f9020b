//! A back end outside gmir: a rule file, and a driver in a few lines.
//!
//! ```text
//! cargo run --example rv32i -- examples/rv32i/average.mir
//! ```

use std::process::ExitCode;

use gmir::driver::Llc;
use gmir::pipeline::Backend;
use gmir::rules::RuleFile;

fn rv32i() -> Backend {
    Backend::new(vec![RuleFile::new("rv32i.rules", include_str!("rules/rv32i.rules"))])
}

fn main() -> ExitCode {
    let llc = Llc::from_args(std::env::args_os()).unwrap_or_else(|usage| usage.exit());
    llc.run(&[rv32i()], std::io::stdin(), std::io::stdout(), anstream::stderr())
}

#[test]
fn a_function_can_be_built_legalized_walked_and_validated() -> Result<(), Box<dyn std::error::Error>> {
    use gmir::mir::{Function, FunctionBuilder, Module, Opcode, Ty};

    let mut function = Function::new("square");
    let mut b = FunctionBuilder::new(&mut function);
    let halves = ["x10", "x11"].map(|name| b.read_register(name, Ty::S32));
    let wide = b.op(Opcode::MergeValues, Ty::S64, &halves);
    let square = b.op(Opcode::Mul, Ty::S64, &[wide, wide]);
    let eight = b.constant(Ty::S64, 8);
    let scaled = b.op(Opcode::Lshr, Ty::S64, &[square, eight]);
    let low = b.op(Opcode::Trunc, Ty::S32, &[scaled]);
    b.write_register("x10", low);
    function.verify()?;

    let (pipeline, module, mut legal) =
        (gmir::pipeline::Pipeline::new(&rv32i(), "riscv32", "", "")?, Module::default(), function.clone());
    pipeline.worker().run(&module, &mut legal)?;
    assert_eq!(legal.insts().filter(|&inst| legal.opcode_name(inst) == "PseudoCALL").count(), 1);
    assert!(gmir::semantics::Validator::new(pipeline.semantics()).check(&module, &function, &legal).holds());
    Ok(())
}
