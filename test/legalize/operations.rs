//! One well-typed use of each operation, at whatever type it is given.

use fastrand::Rng;

use crate::body::{Body, Shape};

/// Writes the operation `G_…` at about that shape.
type Writer = fn(&mut Body, &str, Shape, &mut Rng);

const FAMILIES: &[(&str, Writer)] = &[
    (
        "ABS CTPOP CTLZ CTTZ CTLZ_ZERO_UNDEF CTTZ_ZERO_UNDEF BITREVERSE FREEZE",
        |b, op, t, _| b.apply(op, &[t], &[t], ""),
    ),
    ("BSWAP", |b, op, t, _| {
        let t = t.of(t.bits.next_multiple_of(16));
        b.apply(op, &[t], &[t], "");
    }),
    (
        "ADD SUB MUL AND OR XOR SMIN SMAX UMIN UMAX UMULH SMULH UADDSAT SADDSAT USUBSAT SSUBSAT ABDS ABDU \
         UAVGFLOOR UAVGCEIL SAVGFLOOR SAVGCEIL UDIV SDIV UREM SREM",
        |b, op, t, _| b.apply(op, &[t], &[t, t], ""),
    ),
    ("UDIVREM SDIVREM", |b, op, t, _| {
        b.apply(op, &[t, t], &[t, t], "")
    }),
    ("UDIV SDIV UREM SREM", |b, op, t, random| {
        let divisor = random.i64(..) >> random.u32(64u32.saturating_sub(t.bits)..64);
        let operands = [
            b.input(t),
            b.constant(t, if divisor == 0 { -1 } else { divisor }),
        ];
        b.apply_to(op, &[t], &operands);
    }),
    ("SHL LSHR ASHR USHLSAT SSHLSAT", |b, op, t, random| {
        let operands = [b.input(t), b.input_below(amount(t, random), t.bits)];
        b.apply_to(op, &[t], &operands);
    }),
    ("ROTL ROTR", |b, op, t, random| {
        b.apply(op, &[t], &[t, amount(t, random)], "")
    }),
    ("FSHL FSHR", |b, op, t, random| {
        b.apply(op, &[t], &[t, t, amount(t, random)], "")
    }),
    ("SBFX UBFX", |b, op, t, _| {
        let t = Shape::scalar(t.bits.max(2));
        let field = Shape::scalar(32);
        let operands = [
            b.input(t),
            b.input_below(field, t.bits / 2),
            b.input_below(field, t.bits / 2),
        ];
        b.apply_to(op, &[t], &operands);
    }),
    ("UADDO SADDO USUBO SSUBO UMULO SMULO", |b, op, t, _| {
        b.apply(op, &[t, t.of(1)], &[t, t], "")
    }),
    ("UADDE SADDE USUBE SSUBE", |b, op, t, _| {
        b.apply(op, &[t, t.of(1)], &[t, t, t.of(1)], "")
    }),
    (
        "SMULFIX UMULFIX SMULFIXSAT UMULFIXSAT SDIVFIX UDIVFIX SDIVFIXSAT UDIVFIXSAT",
        |b, op, t, random| {
            b.apply(op, &[t], &[t, t], &random.u32(..t.bits).to_string());
        },
    ),
    ("ICMP ICMP ICMP", |b, op, t, random| {
        let test = random
            .choice([
                "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle",
            ])
            .unwrap();
        b.apply(&format!("{op} intpred({test}),"), &[t.of(1)], &[t, t], "");
    }),
    ("SCMP UCMP", |b, op, t, random| {
        b.apply(op, &[t.of(random.u32(2..9))], &[t, t], "")
    }),
    ("SELECT", |b, op, t, _| {
        b.apply(op, &[t], &[t.of(1), t, t], "")
    }),
    ("SELECT", |b, op, t, _| {
        b.apply(op, &[t], &[Shape::scalar(1), t, t], "")
    }),
    ("SEXT ZEXT", |b, op, t, random| {
        b.apply(op, &[t.of(t.bits.max(2))], &[narrower(t, random)], "")
    }),
    (
        "TRUNC TRUNC_SSAT_S TRUNC_SSAT_U TRUNC_USAT_U",
        |b, op, t, random| b.apply(op, &[narrower(t, random)], &[t.of(t.bits.max(2))], ""),
    ),
    ("SEXT_INREG", |b, op, t, random| {
        b.apply(
            op,
            &[t.of(t.bits.max(2))],
            &[t.of(t.bits.max(2))],
            &narrower(t, random).bits.to_string(),
        )
    }),
    ("SITOFP UITOFP", |b, op, t, random| {
        b.apply(op, &[float(t, random)], &[t], "")
    }),
    ("FPTOSI FPTOUI FPTOSI_SAT FPTOUI_SAT", |b, op, t, random| {
        b.apply(op, &[t], &[float(t, random)], "")
    }),
    (
        "FNEG FABS FCEIL FFLOOR FRINT FNEARBYINT INTRINSIC_TRUNC INTRINSIC_ROUND INTRINSIC_ROUNDEVEN FCANONICALIZE \
         FSQRT STRICT_FSQRT",
        |b, op, t, random| float_operation(b, op, float(t, random), 1),
    ),
    (
        "FEXP FEXP2 FEXP10 FLOG FLOG2 FLOG10 FSIN FCOS",
        |b, op, t, random| float_operation(b, op, short_float(t, random), 1),
    ),
    ("FPOW", |b, op, t, random| {
        float_operation(b, op, short_float(t, random), 2)
    }),
    (
        "FADD FSUB FMUL FDIV FREM FCOPYSIGN FMINNUM FMAXNUM FMINNUM_IEEE FMAXNUM_IEEE FMINIMUM FMAXIMUM FMINIMUMNUM \
         FMAXIMUMNUM STRICT_FADD STRICT_FSUB STRICT_FMUL STRICT_FDIV",
        |b, op, t, random| float_operation(b, op, float(t, random), 2),
    ),
    ("FMA FMAD STRICT_FMA", |b, op, t, random| {
        float_operation(b, op, float(t, random), 3)
    }),
    (
        "FLDEXP STRICT_FLDEXP FFREXP IS_FPCLASS FCMP",
        |b, op, t, random| {
            let t = float(t, random);
            match op {
                "G_FFREXP" => b.apply(op, &[t, t.of(32)], &[t], ""),
                "G_IS_FPCLASS" => b.apply(op, &[t.of(1)], &[t], &random.u32(1..1023).to_string()),
                "G_FCMP" => b.apply("G_FCMP floatpred(ule),", &[t.of(1)], &[t, t], ""),
                _ => b.apply(op, &[t], &[t, t.of(32)], ""),
            }
        },
    ),
    ("FPEXT", |b, op, t, random| {
        b.apply(op, &[t.of(64)], &[short_float(t, random)], "")
    }),
    ("FPTRUNC", |b, op, t, random| {
        b.apply(op, &[short_float(t, random)], &[t.of(64)], "")
    }),
    (
        "VECREDUCE_ADD VECREDUCE_MUL VECREDUCE_AND VECREDUCE_OR VECREDUCE_XOR VECREDUCE_SMAX VECREDUCE_SMIN \
         VECREDUCE_UMAX VECREDUCE_UMIN",
        |b, op, t, _| b.apply(op, &[Shape::scalar(t.bits)], &[vector(t)], ""),
    ),
    (
        "VECREDUCE_FMAX VECREDUCE_FMIN VECREDUCE_FMAXIMUM VECREDUCE_FMINIMUM VECREDUCE_SEQ_FADD VECREDUCE_SEQ_FMUL",
        |b, op, t, random| {
            let t = float(vector(t), random);
            b.apply(
                op,
                &[Shape::scalar(t.bits)],
                &[Shape::scalar(t.bits), t][usize::from(!op.contains("SEQ"))..],
                "",
            );
        },
    ),
    ("EXTRACT_VECTOR_ELT", |b, op, t, _| {
        let operands = [
            b.input(vector(t)),
            b.input_below(Shape::scalar(32), vector(t).lanes),
        ];
        b.apply_to(op, &[Shape::scalar(t.bits)], &operands);
    }),
    ("INSERT_VECTOR_ELT", |b, op, t, _| {
        let operands = [
            b.input(vector(t)),
            b.input(Shape::scalar(t.bits)),
            b.input_below(Shape::scalar(32), vector(t).lanes),
        ];
        b.apply_to(op, &[vector(t)], &operands);
    }),
    ("SHUFFLE_VECTOR", |b, op, t, random| {
        let t = vector(t);
        let mask: Vec<String> = (0..random.u32(2..=t.lanes))
            .map(|_| random.u32(..2 * t.lanes).to_string())
            .collect();
        b.apply(
            op,
            &[Shape {
                lanes: mask.len() as u32,
                ..t
            }],
            &[t, t],
            &format!("shufflemask({})", mask.join(", ")),
        );
    }),
    ("EXTRACT_SUBVECTOR INSERT_SUBVECTOR", |b, op, t, _| {
        let half = vector(Shape {
            lanes: t.lanes / 2,
            ..t
        });
        let whole = Shape {
            lanes: 2 * half.lanes,
            ..t
        };
        let at = half.lanes.to_string();
        if op.contains("INSERT") {
            b.apply(op, &[whole], &[whole, half], &at)
        } else {
            b.apply(op, &[half], &[whole], &at)
        }
    }),
    ("BITCAST", |b, op, t, _| {
        b.apply(op, &[Shape::scalar(vector(t).total())], &[vector(t)], "")
    }),
    ("EXTRACT INSERT", |b, op, t, random| {
        let whole = Shape::scalar(t.total().max(2));
        let part = narrower(whole, random);
        let at = random.u32(..=whole.bits - part.bits).to_string();
        if op.contains("INSERT") {
            b.apply(op, &[whole], &[whole, part], &at)
        } else {
            b.apply(op, &[part], &[whole], &at)
        }
    }),
    ("LOAD SEXTLOAD ZEXTLOAD STORE STORE", access),
    (
        "ATOMICRMW_XCHG ATOMICRMW_ADD ATOMICRMW_SUB ATOMICRMW_AND ATOMICRMW_NAND ATOMICRMW_OR ATOMICRMW_XOR \
         ATOMICRMW_MAX ATOMICRMW_MIN ATOMICRMW_UMAX ATOMICRMW_UMIN ATOMICRMW_UINC_WRAP ATOMICRMW_UDEC_WRAP \
         ATOMICRMW_USUB_COND ATOMICRMW_USUB_SAT ATOMICRMW_FADD ATOMICRMW_FSUB ATOMICRMW_FMAX ATOMICRMW_FMIN \
         ATOMICRMW_FMAXIMUM ATOMICRMW_FMINIMUM ATOMIC_CMPXCHG ATOMIC_CMPXCHG_WITH_SUCCESS",
        atomic,
    ),
    ("MEMCPY MEMMOVE MEMSET", |b, op, t, _| {
        let size = b.constant(Shape::scalar(64), t.total().div_ceil(8));
        let byte = b.input(Shape::scalar(8));
        let (source, read) = if op == "G_MEMSET" {
            (&*byte, "")
        } else {
            ("%inputs", ", (load (s8), align 4, addrspace 1)")
        };
        b.line(&format!(
            "{op} %outputs, {source}, {size}, 0 :: (store (s8), align 4, addrspace 1){read}"
        ));
    }),
    ("ADDRSPACE_CAST PTRMASK DYN_STACKALLOC", address),
];

/// One function for each operation.
pub fn functions(random: &mut Rng, draw: &dyn Fn(&mut Rng) -> Shape) -> Vec<String> {
    let operations = FAMILIES
        .iter()
        .flat_map(|&(names, write)| names.split_whitespace().map(move |name| (name, write)));
    let function = |(number, (name, write)): (usize, (&str, Writer))| {
        let mut body = Body::default();
        let shape = draw(random);
        write(&mut body, &format!("G_{name}"), shape, random);
        body.function(&format!(
            "{}_v{}s{}_{number}",
            name.to_lowercase(),
            shape.lanes,
            shape.bits
        ))
    };
    operations.enumerate().map(function).collect()
}

fn vector(t: Shape) -> Shape {
    Shape {
        lanes: t.lanes.max(2),
        ..t
    }
}

fn narrower(t: Shape, random: &mut Rng) -> Shape {
    t.of(random.u32(1..t.bits.max(2)))
}

fn amount(t: Shape, random: &mut Rng) -> Shape {
    t.of(random.choice([t.bits, 13, 32, 64]).unwrap())
}

fn float(t: Shape, random: &mut Rng) -> Shape {
    t.of(16 << random.u32(..3))
}

fn short_float(t: Shape, random: &mut Rng) -> Shape {
    t.of(16 << random.u32(..2))
}

fn float_operation(b: &mut Body, op: &str, t: Shape, operands: usize) {
    b.apply(op, &[t], &vec![t; operands], "");
}

/// A pointer into global, LDS or private memory, and its address space.
fn pointer(b: &mut Body, spaces: &[u32], random: &mut Rng) -> (String, u32) {
    match *random.choice(spaces).unwrap() {
        1 => ("%inputs".to_owned(), 1),
        space => (b.value(format!("p{space}"), "COPY $vgpr4"), space),
    }
}

fn access(b: &mut Body, op: &str, t: Shape, random: &mut Rng) {
    let is_exact = op == "G_LOAD" || t.bits == 1 || (op == "G_STORE" && random.bool());
    let (t, stored) = if is_exact && !op.contains("EXT") {
        (t, t)
    } else {
        (t.of(t.bits.max(2)), narrower(t, random))
    };
    let (pointer, space) = pointer(b, &[1, 3, 5], random);
    let mem = format!(
        "({stored}), align {}, addrspace {space})",
        1 << random.u32(..5)
    );
    if op == "G_STORE" {
        let value = b.input(t);
        b.line(&format!("G_STORE {value}, {pointer} :: (store {mem}"));
    } else {
        b.apply_to(op, &[t], &[format!("{pointer} :: (load {mem}")]);
    }
}

fn atomic(b: &mut Body, op: &str, _: Shape, random: &mut Rng) {
    let t = Shape::scalar(8 << random.u32(u32::from(op.contains("RMW_F"))..4));
    let (pointer, space) = pointer(b, &[1, 3], random);
    let values: Vec<String> = (0..1 + u32::from(op.contains("CMPXCHG")))
        .map(|_| b.input(t))
        .collect();
    let orderings = if op.contains("CMPXCHG") {
        "monotonic monotonic"
    } else {
        "monotonic"
    };
    let operands = format!(
        "{pointer}, {} :: (load store {orderings} ({t}), addrspace {space})",
        values.join(", ")
    );
    b.apply_to(
        op,
        &[t, Shape::scalar(1)][..1 + usize::from(op.contains("SUCCESS"))],
        &[operands],
    );
}

fn address(b: &mut Body, op: &str, _: Shape, _: &mut Rng) {
    let (bits, pointer) = match op {
        "G_ADDRSPACE_CAST" => (64, b.value("p4", "G_ADDRSPACE_CAST %inputs")),
        "G_PTRMASK" => {
            let mask = b.input(Shape::scalar(64));
            (64, b.value("p1", &format!("G_PTRMASK %inputs, {mask}")))
        }
        _ => {
            let size = b.input_below(Shape::scalar(32), 256);
            (32, b.value("p5", &format!("G_DYN_STACKALLOC {size}, 16")))
        }
    };
    b.apply_to("G_PTRTOINT", &[Shape::scalar(bits)], &[pointer]);
}
