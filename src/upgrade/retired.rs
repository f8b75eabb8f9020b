//! Actions that a release had, and the rules that say the same today.

use std::collections::BTreeSet;

use crate::rules::{CustomRule, RuleFile};

struct Retired {
    target: &'static str,
    /// What may follow `custom`, with blanks between them. With no parentheses, one stands for any parameters.
    actions: &'static str,
    /// Each action, with what must hold besides the old rule's own condition. See [`with_parameters`] for `$`.
    rules: &'static [(&'static str, &'static str)],
    /// What follows `instruction` in the declarations that the rules need.
    instructions: &'static [&'static str],
    /// The built-in files that define what the rules name.
    files: &'static [&'static str],
}

const RETIRED: &[Retired] = &[
    Retired {
        target: "amdgpu",
        actions: "rename(G_AMDGPU_FMED3)",
        rules: &[("custom     median", "")],
        instructions: &[],
        files: &[],
    },
    Retired {
        target: "amdgpu",
        actions: "pack_by_bank",
        rules: &[("legal", "")],
        instructions: &[],
        files: &[],
    },
    Retired {
        target: "amdgpu",
        actions: "multiply_add",
        rules: &[
            (
                "legal",
                "t0 == s32 && header(\"machineFunctionInfo.mode.fp32-input-denormals\", \"false\") &&
        header(\"machineFunctionInfo.mode.fp32-output-denormals\", \"false\")",
            ),
            (
                "legal",
                "t0 != s32 && header(\"machineFunctionInfo.mode.fp64-fp16-input-denormals\", \"false\") &&
        header(\"machineFunctionInfo.mode.fp64-fp16-output-denormals\", \"false\")",
            ),
            ("lower      multiply_then_add", ""),
        ],
        instructions: &[],
        files: &[],
    },
    Retired {
        target: "amdgpu",
        actions: "min_max_number",
        rules: &[
            ("legal", "header(\"machineFunctionInfo.mode.ieee\", \"false\")"),
            ("lower      min_max_by_ieee", ""),
        ],
        instructions: &[],
        files: &[],
    },
    Retired {
        target: "x86",
        actions: "omit",
        rules: &[("(_, _, _, _) => nothing", "")],
        instructions: &[],
        files: &[],
    },
    Retired {
        target: "x86",
        actions: "global_address",
        rules: &[
            ("refuse     \"these rules give no address of a thread-local variable\"", "thread_local"),
            ("legal", "dso_local"),
            ("(g) => (MOV64rm $rip, 1, $noreg, g@\"x86-gotpcrel\", $noreg)", ""),
        ],
        instructions: &["MOV64rm: gr64 takes gr64"],
        files: &[],
    },
    Retired {
        target: "x86",
        actions: "compare_integers compare_floats multiply_bytes multiply_words through_the_stack",
        rules: &[("use        $0", "")],
        instructions: &[],
        files: &["names.rules", "lanes.rules"],
    },
    Retired {
        target: "x86",
        actions: "segment_access",
        rules: &[("use        $0", "")],
        instructions: &[],
        files: &["names.rules", "accesses.rules"],
    },
    Retired {
        target: "x86",
        actions: "frame_address",
        rules: &[("lower      frame_address(rbp, 0)", "")],
        instructions: &[],
        files: &[],
    },
    Retired {
        target: "x86",
        actions: "return_address",
        rules: &[("lower      return_address(rbp, 0, 8)", "")],
        instructions: &[],
        files: &[],
    },
    Retired {
        target: "x86",
        actions: "instruction",
        rules: &[("($operands) => ($form$flag $operands)", "")],
        instructions: &["$form: $class$reads untyped"],
        files: &["names.rules"],
    },
    Retired {
        target: "x86",
        actions: "strict(SQRTSSr) strict(SQRTSDr)",
        rules: &[
            ("(x) => (V$1 x, x)", "avx"),
            ("(x) => ($1 x)", ""),
        ],
        instructions: &["$form: $class reads mxcsr untyped effects"],
        files: &["names.rules"],
    },
    Retired {
        target: "x86",
        actions: "strict",
        rules: &[("($operands) => ($form $operands)", "")],
        instructions: &["$form: $class reads mxcsr untyped effects"],
        files: &["names.rules"],
    },
    Retired {
        target: "x86",
        actions: "min_max",
        rules: &[
            ("(x, y) => ($form nofpexcept x, y)", "has_flag(nnan)"),
            ("(x, y) => found = ($form nofpexcept x, y); (G_SELECT (G_FCMP uno, y, y), x, found)", ""),
        ],
        instructions: &["$form: $class reads mxcsr untyped"],
        files: &["names.rules"],
    },
    Retired {
        target: "x86",
        actions: "update_for_flag",
        rules: &[("(p, x, code) => (LOCK_$1{updated}mr same_access p, 1, $noreg, 0, $noreg, x); (SETCCr code)", "t1 == p0")],
        instructions: &[],
        files: &["names.rules", "accesses.rules"],
    },
    Retired {
        target: "x86",
        actions: "update_bit",
        rules: &[
            ("(p, x) => (LOCK_$1_RM{updated}rm same_access p, 1, $noreg, 0, $noreg, x); (SETCCr 2)", "t1 == p0 && is_scalar(t2)"),
            ("(p, x) => (LOCK_$1{size}m same_access p, 1, $noreg, 0, $noreg, x); (G_SHL (G_ZEXT (SETCCr:s8 2)), [imm])", "t1 == p0 && imm >= 0 && imm < bits(t0)"),
        ],
        instructions: &[],
        files: &["names.rules", "accesses.rules"],
    },
];

/// `text` without the retired actions of `target`. `files` gains the built-in files that it then needs.
pub(super) fn respell(target: &str, text: &str, files: &mut BTreeSet<&'static str>) -> String {
    let file = RuleFile::new("", text.to_owned());
    let mut text = text.to_owned();
    // Of two for one opcode, that with `effects` sorts last, and so holds.
    let mut declarations = BTreeSet::new();
    for old in file.custom_rules().iter().rev() {
        let spelled = format!("{}({})", old.name, old.parameters.join(","));
        let is_named = |action: &str| [old.name, &spelled].contains(&action);
        let is_it = |it: &&Retired| it.target == target && it.actions.split(' ').any(is_named);
        let Some(retired) = RETIRED.iter().find(is_it) else {
            continue;
        };
        let rules: Vec<String> = retired.rules.iter().map(|new| rule(old, new)).collect();
        text.replace_range(old.place.clone(), &rules.join("\n    "));
        for declaration in retired.instructions {
            declarations.insert(format!(
                "instruction {}\n",
                with_parameters(declaration, old)
            ));
        }
        files.extend(retired.files);
    }
    // A rule gets the nearest declaration above it, so these follow the `format` line.
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let is_format = |line: &&str| {
        line.split('#')
            .next()
            .is_some_and(|it| it.contains("format"))
    };
    let top = lines.iter().position(is_format).map_or(0, |at| at + 1);
    lines.splice(top..top, declarations.iter().map(String::as_str));
    lines.concat()
}

fn rule(old: &CustomRule, &(action, condition): &(&str, &str)) -> String {
    let condition = match (old.condition, condition) {
        ("", "") => String::new(),
        (only, "") | ("", only) => format!("if {only}"),
        (own, added) => format!("if ({own}) && {added}"),
    };
    let action = with_parameters(action, old);
    let parts = [&action, old.types, &condition].into_iter();
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join("  ")
}

/// `$0` is the action's name and `$1` its parameter. The other words are what follows from an SSE instruction's name.
fn with_parameters(template: &str, old: &CustomRule) -> String {
    let name = old.parameters.first().copied().unwrap_or("");
    let has_stem = |stems: &[&str]| stems.iter().any(|stem| name.starts_with(stem));
    let is_float = has_stem(&["MIN", "MAX", "CMPP", "SQRT", "ROUND", "VFMADD"]);
    let class = match name {
        _ if has_stem(&["P", "VP"]) => "vr128",
        _ if name.contains("SS") => "fr32",
        _ if name.contains("SD") => "fr64",
        _ => "vr128",
    };
    let operands = match name {
        _ if has_stem(&["SQRT", "PABS", "RCP", "RSQRT"]) => "x",
        _ if has_stem(&["VFM", "VFNM"]) => "x, y, z",
        _ => "x, y",
    };
    template
        .replace("$form", if has_stem(&["V"]) { "$1" } else { "{v}$1" })
        .replace("$flag", if is_float { " nofpexcept" } else { "" })
        .replace("$reads", if is_float { " reads mxcsr" } else { "" })
        .replace("$class", class)
        .replace("$operands", operands)
        .replace("$0", old.name)
        .replace("$1", name)
}
