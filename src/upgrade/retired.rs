//! Actions that a release had, and the rules that say the same today.

use crate::rules::{CustomRule, RuleFile};

struct Retired {
    target: &'static str,
    /// What follows `custom`, without blanks. With no parentheses, it stands for any parameters.
    action: &'static str,
    /// Each action, with what must hold besides the old rule's own condition. `$1` is the first parameter.
    rules: &'static [(&'static str, &'static str)],
    /// What follows `instruction` in the declarations that the rules need.
    instructions: &'static [&'static str],
}

const RETIRED: &[Retired] = &[
    Retired {
        target: "amdgpu",
        action: "rename(G_AMDGPU_FMED3)",
        rules: &[("custom     median", "")],
        instructions: &[],
    },
    Retired {
        target: "amdgpu",
        action: "pack_by_bank",
        rules: &[("legal", "")],
        instructions: &[],
    },
    Retired {
        target: "amdgpu",
        action: "multiply_add",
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
    },
    Retired {
        target: "amdgpu",
        action: "min_max_number",
        rules: &[
            ("legal", "header(\"machineFunctionInfo.mode.ieee\", \"false\")"),
            ("lower      min_max_by_ieee", ""),
        ],
        instructions: &[],
    },
    Retired {
        target: "x86",
        action: "omit",
        rules: &[("(_, _, _, _) => nothing", "")],
        instructions: &[],
    },
    Retired {
        target: "x86",
        action: "global_address",
        rules: &[
            ("refuse     \"these rules give no address of a thread-local variable\"", "thread_local"),
            ("legal", "dso_local"),
            ("(g) => (MOV64rm $rip, 1, $noreg, g@\"x86-gotpcrel\", $noreg)", ""),
        ],
        instructions: &["MOV64rm: gr64 takes gr64"],
    },
];

/// `text` without the retired actions of `target`. `declared` has the names of the folder's instructions, and gains
/// those that this adds.
pub(super) fn respell(target: &str, text: &str, declared: &mut Vec<String>) -> String {
    let file = RuleFile::new("", text.to_owned());
    let mut text = text.to_owned();
    for old in file.custom_rules().iter().rev() {
        let spelled = format!("{}({})", old.name, old.parameters.join(","));
        let is_it =
            |it: &&Retired| it.target == target && [old.name, &spelled].contains(&it.action);
        let Some(retired) = RETIRED.iter().find(is_it) else {
            continue;
        };
        let rules: Vec<String> = retired.rules.iter().map(|new| rule(old, new)).collect();
        text.replace_range(old.place.clone(), &rules.join("\n    "));
        for declaration in retired.instructions {
            let declaration = with_parameters(declaration, old);
            let name = declaration.split(':').next().unwrap_or("").to_owned();
            if !declared.contains(&name) {
                declared.push(name);
                text += &format!("\ninstruction {declaration}\n");
            }
        }
    }
    text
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

fn with_parameters(template: &str, old: &CustomRule) -> String {
    let numbered = (1..).zip(&old.parameters);
    numbered.fold(template.to_owned(), |text, (number, parameter)| {
        text.replace(&format!("${number}"), parameter)
    })
}
