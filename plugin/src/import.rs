//! From LLVM's records to a gmir function.
//!
//! Register, block, instruction, symbol and memory operand `i` of the records become entity `i` of the function.

use gmir::internal::mir::{
    Base, Block, Flags, Function, Global, InstData, IrFunction, Mem, Module, Name, Opcode,
    PoolConstant, Pools, Reg, Successor, Symbol, SymbolKind, TlsModel, Ty, Visibility,
};
use hashbrown::HashMap;

use crate::bridge::{self, Input, NONE, Str};
use crate::encoding::{self, JUMP_TABLE_KINDS};

/// Makes `function` what `input` describes, or says which limit that breaks.
pub fn import(input: &Input, function: &mut Function) -> Result<(), String> {
    check_limits(input)?;
    let body = &input.body;
    function.reset(&input.name.text());
    function.reserve(2 * input.regs.len(), 2 * input.insts.len(), body.mems.len());
    for record in input.regs.iter() {
        let reg = function.add_reg(record.ty);
        if record.class != 0 {
            function.reg_mut(reg).class = Name::from_number(record.class);
        }
    }
    for record in body.mems.iter() {
        function.add_mem(encoding::mem_from(record));
    }
    for record in body.symbols.iter() {
        function.add_symbol(encoding::symbol_from(record));
    }
    let pools = Pools {
        words: &body.words,
        lanes: &body.lanes,
        subregisters: &body.subregisters,
    };
    function.store_operands(&body.operands, pools);
    // Once there is an entry block, each live-in of the function would also be added to that.
    import_header(input, function);
    for record in body.blocks.iter() {
        import_block(record, input, function);
    }
    if !body.fixed_objects.is_empty() {
        shorten_argument_loads(function);
    }
    Ok(())
}

fn check_limits(input: &Input) -> Result<(), String> {
    let mems = &input.body.mems;
    let is_too_wide = |ty: Ty| ty.bits() > Ty::MAX_BITS;
    if input.regs.iter().any(|it| is_too_wide(it.ty)) || mems.iter().any(|it| is_too_wide(it.ty)) {
        return Err(format!(
            "a type is wider than the limit of {} bits",
            Ty::MAX_BITS
        ));
    }
    let has_too_many = |inst: &bridge::Inst| inst.mems.end - inst.mems.start > u8::MAX.into();
    if mems.len() > u8::MAX.into() && input.insts.iter().any(has_too_many) {
        return Err("an instruction has more than 255 memory operands".to_owned());
    }
    Ok(())
}

fn import_block(record: &bridge::Block, input: &Input, function: &mut Function) {
    let body = &input.body;
    let block = function.add_block();
    let successor = |edge: &bridge::Successor| {
        let probability = Some(edge.probability).filter(|&share| share != NONE);
        Successor::new(Block::from_u32(edge.block), probability)
    };
    let data = function.block_mut(block);
    data.is_landing_pad = record.is_landing_pad;
    data.is_inline_asm_target = record.is_inline_asm_target;
    let successors = record.successors.of(&body.successors);
    data.successors.extend(successors.iter().map(successor));

    for &name in record.live_ins.of(&body.block_live_ins) {
        function.add_block_live_in(block, Name::from_number(name));
    }
    let stored = |it: &bridge::Inst| (inst(it), it.operands.start..it.operands.end, it.def_count);
    function.append_stored(block, record.insts.of(&input.insts).iter().map(stored));
}

#[inline(always)]
fn inst(record: &bridge::Inst) -> InstData {
    let name = Name::from_number(record.name);
    let mut data = (name.opcode()).map_or(InstData::target(name), InstData::new);
    data.flags = Flags::from_bits(record.flags);
    data.set_bundled(record.is_bundled);
    let mems = record.mems;
    data.set_mems(Mem::from_u32(mems.start), (mems.end - mems.start) as u8);
    data
}

fn import_header(input: &Input, function: &mut Function) {
    let body = &input.body;
    function.header_mut().tracks_liveness = input.tracks_liveness;
    function.header_mut().legalized = input.is_legalized;
    function.header_mut().calls_setjmp = input.calls_setjmp;
    for live_in in body.live_ins.iter() {
        let reg = (live_in.reg != NONE).then(|| Reg::from_u32(live_in.reg));
        function.add_live_in(Name::from_number(live_in.physical), reg);
    }
    import_frame(body, function);
    import_tables(body, function);
}

fn import_frame(body: &bridge::Function, function: &mut Function) {
    for object in body.objects.iter() {
        if object.is_variable_sized {
            function.add_variable_sized_object(object.align);
        } else {
            function.add_stack_object(object.size, object.align);
        }
    }
    for object in body.fixed_objects.iter() {
        function.add_fixed_stack_object(object.size, object.offset, object.align);
    }
    let record = body.frame;
    let frame = function.frame_mut();
    frame.has_calls = record.has_calls;
    frame.adjusts_stack = record.adjusts_stack;
    frame.has_opaque_stack_adjustment = record.has_opaque_stack_adjustment;
    frame.is_frame_address_taken = record.is_frame_address_taken;
    frame.is_return_address_taken = record.is_return_address_taken;
    frame.max_call_frame_size = Some(record.max_call_frame_size).filter(|&size| size != u64::MAX);
    frame.max_align = record.max_align;
}

fn import_tables(body: &bridge::Function, function: &mut Function) {
    for constant in body.constants.iter() {
        let ty = Some(constant.ty).filter(|ty| ty.bits() <= Ty::MAX_BITS);
        let words = constant.words.of(&body.words);
        function.push_pool_constant(PoolConstant::new(
            ty.unwrap_or(Ty::NONE),
            words,
            constant.align,
        ));
    }
    for table in body.jump_tables.iter() {
        let targets = table.of(&body.jump_targets).iter();
        let targets: Vec<Block> = targets.map(|&block| Block::from_u32(block)).collect();
        function.add_jump_table(&targets);
    }
    function.set_jump_table_kind(JUMP_TABLE_KINDS[body.jump_table_kind as usize]);
}

/// LLVM's translator may give the load of a stack argument the size of its slot, which is more than a load may read.
fn shorten_argument_loads(function: &mut Function) {
    let is_load = |&inst: &_| function.inst(inst).opcode == Opcode::Load;
    let loads: Vec<_> = function.insts().filter(is_load).collect();
    for inst in loads {
        let (Some(mem), Some(value)) = (function.inst(inst).mem(), function.defs(inst)[0].reg())
        else {
            continue;
        };
        let mut mem = *function.mem(mem);
        let ty = function.ty(value);
        if mem.bytes() <= ty.bits().div_ceil(8) {
            continue;
        }
        if matches!(mem.base, Base::FixedStack(_)) {
            mem.ty = ty;
            let shorter = function.add_mem(mem);
            function.inst_mut(inst).set_mems(shorter, 1);
        }
    }
}

/// What has been seen of a module: each function so far, with the globals that it names. Metadata is that of the
/// function in hand.
pub struct SeenModule {
    pub module: Module,
    /// A function with only attributes, by their key. A module has few sets of them, and each is long.
    prototypes: HashMap<usize, IrFunction>,
}

impl SeenModule {
    pub fn new(module: Module) -> SeenModule {
        SeenModule {
            module,
            prototypes: HashMap::new(),
        }
    }

    /// Adds the function that `input` describes.
    pub fn add(&mut self, input: &Input) {
        let entry = self.prototypes.entry(input.attributes_key);
        let prototype = entry.or_insert_with(|| with_attributes(&input.attributes));
        describe(input, prototype.clone(), &mut self.module);
    }
}

fn with_attributes(records: &[bridge::Pair]) -> IrFunction {
    let list: Vec<_> = records
        .iter()
        .map(|it| (it.key.text(), it.value.text()))
        .collect();
    IrFunction::default().with_attributes(list.iter().map(|(key, value)| (&**key, &**value)))
}

fn describe(input: &Input, mut function: IrFunction, module: &mut Module) {
    function.calling_convention = input.calling_convention.text().into_owned();
    function.is_variadic = input.is_variadic;
    for node in input.nodes.iter() {
        if node.kind.is_empty() {
            module.add_metadata_string(node.handle, &node.string.text());
        } else {
            let words = node.integers.of(&input.body.words).iter();
            let integers: Vec<i64> = words.map(|&word| word as i64).collect();
            module.add_metadata_integers(node.handle, &integers);
            function = function.with_metadata(&node.kind.text(), node.handle);
        }
    }
    module.add_function(&input.name.text(), function);
    for record in input.globals.iter() {
        let symbol = Symbol::new(SymbolKind::Global, Name::from_number(record.name));
        module.add_global(&symbol.plain_name(), global(record));
    }
}

fn global(record: &bridge::Global) -> Global {
    const VISIBILITIES: [Visibility; 3] = [
        Visibility::Default,
        Visibility::Hidden,
        Visibility::Protected,
    ];
    const TLS_MODELS: [Option<TlsModel>; 5] = [
        None,
        Some(TlsModel::GeneralDynamic),
        Some(TlsModel::LocalDynamic),
        Some(TlsModel::InitialExec),
        Some(TlsModel::LocalExec),
    ];
    let stated = |name: Str| (!name.is_empty()).then(|| name.text().into_owned());
    let mut global = Global::variable(record.space, record.size, record.align);
    global.linkage = record.linkage.text().into_owned();
    global.section = stated(record.section);
    global.code_model = stated(record.code_model);
    global.visibility = VISIBILITIES[usize::from(record.visibility)];
    global.thread_local = TLS_MODELS[usize::from(record.tls_model)];
    global.absolute_address = record
        .has_absolute_address
        .then_some(record.absolute_address);
    global.is_dso_local = record.is_dso_local;
    global.is_function = record.is_function;
    global.is_declaration = record.is_declaration;
    global.is_constant = record.is_constant;
    global.is_alias = record.is_alias;
    global.is_ifunc = record.is_ifunc;
    global.is_absolute = record.is_absolute;
    global.is_variadic = record.is_variadic;
    global
}
