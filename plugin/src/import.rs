//! From LLVM's records to a gmir function.
//!
//! Register, block, instruction and memory operand `i` of the records become entity `i` of the function. An
//! instruction's `position` is `i + 1`, and passes hand it on to what they make of that instruction.

use gmir::mir::{
    Block, Function, Global, InstData, IrFunction, Marks, Mem, MemData, Module, Opcode, Operand,
    Parameter, PoolConstant, Reg, Successor, Symbol, SymbolKind, Text, TlsModel, Ty, Visibility,
};
use hashbrown::HashMap;

use crate::bridge::{self, BaseKind, Input, NONE, OperandKind, Str};
use crate::encoding::{self, ALIASING, BASES, FLOAT_FORMATS, JUMP_TABLE_KINDS, ORDERINGS, RANGE};

/// The function as LLVM gave it, for [`export`](crate::export) to compare with.
#[derive(Default)]
pub struct Snapshot {
    /// At the indices of the records. They last from one function to the next.
    pub names: Vec<Name>,
    /// At the indices of the records.
    pub operands: Vec<Operand>,
    /// The type and class of each register.
    pub regs: Vec<(Ty, Text)>,
    /// Each operand that LLVM keeps for us, at the index of its handle.
    pub given: Vec<Text>,
    /// The list of each block's live-ins.
    pub block_live_ins: Vec<Text>,
}

/// What is remembered of one of LLVM's names.
#[derive(Clone, Copy)]
pub struct Name {
    /// [`Opcode::Target`] for all but the generic opcodes.
    pub opcode: Opcode,
    /// Its text in the function in hand, once that has it.
    pub text: Text,
}

/// Keeps its storage from one function to the next. It serves one target.
#[derive(Default)]
pub struct Importer {
    pub snapshot: Snapshot,
    /// At the indices of the records. `None` for one past gmir's limit.
    types: Vec<Option<Ty>>,
    /// For each record of notes, a memory operand that has nothing else.
    notes: Vec<MemData>,
    /// The text of each handle that is the base of a memory operand, once the function has it.
    bases: Vec<Text>,
    scratch: String,
}

impl Importer {
    /// Makes `function` what `input` describes, or says which limit that breaks.
    pub fn import(&mut self, input: &Input, function: &mut Function) -> Result<(), String> {
        let body = &input.body;
        function.reset(&input.name.text());
        self.learn_names(body);
        self.snapshot.operands.clear();
        self.snapshot.regs.clear();
        self.snapshot.given.clear();
        self.snapshot.block_live_ins.clear();
        let new_types = &input.types[self.types.len()..];
        self.types
            .extend(new_types.iter().copied().map(encoding::ty_from));

        for spelling in input.given.iter() {
            self.snapshot
                .given
                .push(function.add_text(&spelling.text()));
        }

        for record in input.regs.iter() {
            let ty = self.ty(record.ty)?;
            let reg = function.add_reg(ty);
            let mut class = Text::EMPTY;
            if record.class != NONE {
                class = self.name(record.class, body, function);
                function.reg_mut(reg).class = class;
            }
            self.snapshot.regs.push((ty, class));
        }
        self.import_mems(input, function)?;
        // All at once: to read an operand back right after its fields were written stalls the processor.
        for record in body.operands.iter() {
            if record.kind == OperandKind::Virtual && record.marks == 0 && record.tie == 0 {
                let reg = Reg::from_u32(record.number);
                self.snapshot.operands.push(reg.into());
            } else {
                self.add_operand(record, body, function);
            }
        }
        // The function was empty, so the operands have the indices of their records.
        function.store_operands(&self.snapshot.operands);
        // Once there is an entry block, each live-in of the function would also be added to that.
        import_header(input, function);
        for record in body.blocks.iter() {
            self.block(record, input, function)?;
        }
        if !body.fixed_objects.is_empty() {
            shorten_argument_loads(function);
        }
        Ok(())
    }

    fn learn_names(&mut self, body: &bridge::Function) {
        for name in &mut self.snapshot.names {
            name.text = Text::EMPTY;
        }
        for name in &body.names[self.snapshot.names.len()..] {
            self.snapshot.names.push(Name {
                opcode: Opcode::from_name(&name.text()).unwrap_or(Opcode::Target),
                text: Text::EMPTY,
            });
        }
    }

    fn block(
        &mut self,
        record: &bridge::Block,
        input: &Input,
        function: &mut Function,
    ) -> Result<(), String> {
        let body = &input.body;
        let block = function.add_block();
        let successor = |edge: &bridge::Successor| {
            let probability = Some(edge.probability).filter(|&share| share != NONE);
            Successor::new(Block::from_u32(edge.block), probability)
        };
        let insts = record.insts.of(&input.insts);
        let data = function.block_mut(block);
        data.is_landing_pad = record.is_landing_pad;
        data.is_inline_asm_target = record.is_inline_asm_target;
        let successors = record.successors.of(&body.successors);
        data.successors.extend(successors.iter().map(successor));
        data.insts.reserve(insts.len());

        let live_ins = record.live_ins.of(&body.block_live_ins);
        if !live_ins.is_empty() {
            let mut list = Vec::with_capacity(8 * live_ins.len());
            for live_in in live_ins {
                list.extend_from_slice(b", $");
                list.extend_from_slice(&live_in.physical);
            }
            list.make_ascii_lowercase();
            let list = Str::from(&list[", ".len()..]);
            function.block_mut(block).live_ins = function.add_text(&list.text());
        }
        let listed = function.block(block).live_ins;
        self.snapshot.block_live_ins.push(listed);
        for (index, inst) in (record.insts.start..).zip(insts) {
            self.inst(inst, index, body, block, function)?;
        }
        Ok(())
    }

    fn inst(
        &mut self,
        record: &bridge::Inst,
        index: u32,
        body: &bridge::Function,
        block: Block,
        function: &mut Function,
    ) -> Result<(), String> {
        let mut data = InstData::new(self.snapshot.names[record.name as usize].opcode);
        if data.opcode == Opcode::Target {
            data.name = self.name(record.name, body, function);
        }
        data.flags = encoding::flags_from(record.flags);
        data.bundled = record.is_bundled;
        data.position = index + 1;
        let Ok(mem_count) = u8::try_from(record.mems.end - record.mems.start) else {
            return Err("an instruction has more than 255 memory operands".to_owned());
        };
        data.set_mems(Mem::from_u32(record.mems.start), mem_count);

        let operands = record.operands.start..record.operands.end;
        function.append_stored(block, data, operands, record.def_count);
        Ok(())
    }

    #[inline]
    fn add_operand(
        &mut self,
        record: &bridge::Operand,
        body: &bridge::Function,
        function: &mut Function,
    ) {
        let &bridge::Operand { number, value, .. } = record;
        let operand = match record.kind {
            OperandKind::Virtual => Operand::Reg(Reg::from_u32(number), marks(record)),
            OperandKind::Subregister => {
                let name = body.names[value as usize].text();
                let marks = function.with_subregister(marks(record), &name);
                let marks = marks.expect("no target has so many subregisters");
                Operand::Reg(Reg::from_u32(number), marks)
            }
            OperandKind::Physical => {
                Operand::Physical(self.name(number, body, function), marks(record))
            }
            OperandKind::Imm => Operand::Imm(value),
            OperandKind::Int => Operand::int(number, value),
            OperandKind::WideInt => function.add_int(number, &body.words[value as usize..]),
            OperandKind::Float => Operand::Float {
                format: FLOAT_FORMATS[number as usize],
                bits: value as u64,
            },
            OperandKind::Predicate => encoding::predicate_from(number).into(),
            OperandKind::Block => Block::from_u32(number).into(),
            OperandKind::Intrinsic => Operand::Intrinsic(self.name(number, body, function)),
            OperandKind::Mask => {
                let lanes = &body.lanes[value as usize..][..number as usize];
                Operand::Mask(function.add_mask(lanes))
            }
            OperandKind::Given | OperandKind::Symbol | OperandKind::Spelled => {
                Operand::Text(self.snapshot.given[number as usize])
            }
        };
        self.snapshot.operands.push(operand);
    }

    #[inline(always)]
    fn ty(&self, index: u32) -> Result<Ty, String> {
        self.types[index as usize]
            .ok_or_else(|| format!("a type is wider than the limit of {} bits", Ty::MAX_BITS))
    }

    #[inline(always)]
    fn name(&mut self, index: u32, body: &bridge::Function, function: &mut Function) -> Text {
        let text = &mut self.snapshot.names[index as usize].text;
        if text.is_empty() {
            *text = function.add_text(&body.names[index as usize].text());
        }
        *text
    }

    fn import_mems(&mut self, input: &Input, function: &mut Function) -> Result<(), String> {
        self.notes.clear();
        for record in input.notes.iter() {
            let notes = self.mem_with_notes(record, function);
            self.notes.push(notes);
        }
        self.bases.clear();
        for record in input.mems.iter() {
            let notes = self.notes.get(record.notes as usize);
            let mut mem = notes.copied().unwrap_or_default();
            mem.flags = encoding::mem_flags_from(record.flags);
            mem.ty = self.ty(record.ty)?;
            mem.space = record.space;
            mem.offset = record.offset;
            mem.base_align = record.base_align;
            mem.ordering = ORDERINGS[usize::from(record.ordering)];
            mem.failure_ordering = ORDERINGS[usize::from(record.failure_ordering)];
            mem.base = self.base(record, function);
            function.add_mem(mem);
        }
        Ok(())
    }

    fn mem_with_notes(&mut self, record: &bridge::MemNotes, function: &mut Function) -> MemData {
        let mut mem = MemData::default();
        mem.aliasing = self.numbered(ALIASING.into_iter().zip(record.aliasing), function);
        mem.range = self.numbered([(RANGE, record.range_node)], function);
        if !record.scope.is_empty() {
            mem.scope = function.add_text(&format!("syncscope(\"{}\")", record.scope.text()));
        }
        if !record.target_flags.is_empty() {
            mem.target_flags = function.add_text(&record.target_flags.text());
        }
        mem
    }

    #[inline]
    fn base(&mut self, record: &bridge::GivenMem, function: &mut Function) -> Text {
        if record.base != BaseKind::Handle {
            return self.spell_base(record, function);
        }
        let handle = record.base_id as usize;
        if handle >= self.bases.len() {
            self.bases.resize(2 * handle + 1, Text::EMPTY);
        }
        if self.bases[handle].is_empty() {
            self.bases[handle] = self.spell_base(record, function);
        }
        self.bases[handle]
    }

    fn spell_base(&mut self, record: &bridge::GivenMem, function: &mut Function) -> Text {
        match BASES.iter().find(|base| base.0 == record.base) {
            Some(&(_, name)) if name.ends_with('.') => {
                self.numbered([(name, record.base_id)], function)
            }
            Some(&(_, name)) => function.add_text(name),
            None => Text::EMPTY,
        }
    }

    /// The list of each prefix with its number, but for those that have none.
    fn numbered<'a>(
        &mut self,
        items: impl IntoIterator<Item = (&'a str, u32)>,
        function: &mut Function,
    ) -> Text {
        self.scratch.clear();
        for (prefix, number) in items.into_iter().filter(|item| item.1 != NONE) {
            if !self.scratch.is_empty() {
                self.scratch.push_str(", ");
            }
            self.scratch.push_str(prefix);
            self.scratch.push_str(itoa::Buffer::new().format(number));
        }
        if self.scratch.is_empty() {
            Text::EMPTY
        } else {
            function.add_text(&self.scratch)
        }
    }
}

fn import_header(input: &Input, function: &mut Function) {
    let body = &input.body;
    function.header_mut().tracks_liveness = input.tracks_liveness;
    function.header_mut().legalized = input.is_legalized;
    for live_in in body.live_ins.iter() {
        let reg = (live_in.reg != NONE).then(|| Reg::from_u32(live_in.reg));
        function.add_live_in(&live_in.physical.text().to_ascii_lowercase(), reg);
    }
    import_frame(body, function);
    import_tables(body, function);
}

#[inline(always)]
fn marks(record: &bridge::Operand) -> Marks {
    let marks = encoding::marks_from(record.marks);
    match record.tie.checked_sub(1) {
        Some(result) => marks.with_tie(result.into()).unwrap_or(marks),
        None => marks,
    }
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
        let ty = encoding::ty_from(constant.ty).unwrap_or(Ty::NONE);
        let words = constant.words.of(&body.words);
        function.push_pool_constant(PoolConstant::new(ty, words, constant.align));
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
        let base = Symbol::from_spelling(function.text(mem.base));
        if base.is_some_and(|base| matches!(base.kind(), SymbolKind::FixedStack(_))) {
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

fn describe(input: &Input, prototype: IrFunction, module: &mut Module) {
    let parameters = input
        .parameters
        .iter()
        .map(|it| Parameter::new(it.size, it.align));
    let mut function = prototype.with_parameters(parameters.collect());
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
        if let Some(symbol) = Symbol::from_spelling(&record.operand.text()) {
            module.add_global(symbol.name(), global(record));
        }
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
