//! Reads a module from bitcode.

mod codes;
mod global;
mod metadata;
mod stream;
mod syntax;

use self::codes::{block, constant, identification, module, symtab};
use self::global::Global;
use self::metadata::Metadata;
use self::stream::{Bits, Block, BlockInfo, Item, Record};
use crate::Module;
use crate::error::{Error, Result};
use crate::metadata::Operand;

const MAGIC: &[u8] = b"BC\xC0\xDE";
const WRAPPER_MAGIC: &[u8] = b"\xDE\xC0\x17\x0B";

/// Whether `bytes` start as LLVM bitcode does, bare or in its wrapper header.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Module<'_>> {
    let bits =
        bitstream(bytes).ok_or(Error { offset: 0, reason: "the wrapper holds no bitcode" })?;
    let mut stream = Block::top_level(bits);
    let mut info = BlockInfo::default();
    let mut reader = Reader::default();

    // Padding and further modules may follow, so reading stops once the first is complete.
    let mut seen_module = false;
    loop {
        let Some(Item::Block(block)) = stream.next(&mut info)? else {
            return Err(stream.error("the bitcode has no complete module"));
        };
        match (block.id, seen_module) {
            (block::IDENTIFICATION, false) => reader.read_block(block, &mut info)?,
            (block::MODULE, false) => {
                reader.read_module(block, &mut info)?;
                seen_module = true;
                if !reader.has_string_table {
                    return Ok(reader.finish());
                }
            }
            (block::STRTAB, true) => {
                let mut table: &[u8] = &[];
                block.for_each_record(&mut info, |record| {
                    table = record.blob;
                    Ok(())
                })?;
                global::name_all(&mut reader.globals, table)?;
                return Ok(reader.finish());
            }
            _ => {}
        }
    }
}

/// The bits after the magic number.
fn bitstream(bytes: &[u8]) -> Option<Bits<'_>> {
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let (start, size) =
        if bytes.starts_with(WRAPPER_MAGIC) { (word(8)?, word(12)?) } else { (0, bytes.len()) };
    let stream = bytes.get(start..)?.get(..size)?.strip_prefix(MAGIC)?;
    Some(Bits::new(stream, start + MAGIC.len()))
}

#[derive(Default)]
struct Reader<'a> {
    module: Module<'a>,
    /// Since LLVM 5, names are in a string table after the module, not in a symbol table inside it.
    has_string_table: bool,
    /// Values are numbered through the globals, then through the constants.
    globals: Vec<Global<'a>>,
    constants: Vec<Operand<'static>>,
    metadata: Metadata<'a>,
}

impl<'a> Reader<'a> {
    fn read_module(&mut self, mut module: Block<'a>, info: &mut BlockInfo) -> Result<()> {
        while let Some(item) = module.next(info)? {
            match item {
                Item::Record(record) => self.read_record(block::MODULE, record)?,
                Item::Block(block) if !self.wants(block.id) => {}
                Item::Block(block) if block.id == block::FUNCTION => {
                    self.read_function(block, info)?
                }
                Item::Block(block) => self.read_block(block, info)?,
            }
        }
        Ok(())
    }

    fn wants(&self, id: u64) -> bool {
        let may_be_nvptx = self.module.triple.is_none() || self.module.is_nvptx();
        match id {
            block::TYPES | block::ATTRIBUTE_GROUPS => true,
            block::VALUE_SYMTAB => !self.has_string_table,
            block::CONSTANTS | block::METADATA => may_be_nvptx,
            // Whatever reads opaque pointers also reads all that a body could show.
            block::FUNCTION => may_be_nvptx && !self.module.opaque_pointers,
            _ => false,
        }
    }

    /// Looks through a body and its constants, for their syntax alone.
    fn read_function(&mut self, mut body: Block<'a>, info: &mut BlockInfo) -> Result<()> {
        while let Some(item) = body.next(info)? {
            match item {
                Item::Record(record) => self.note_syntax(block::FUNCTION, &record),
                Item::Block(block) if block.id == block::CONSTANTS => {
                    block.for_each_record(info, |record| {
                        self.note_syntax(block::CONSTANTS, &record);
                        Ok(())
                    })?;
                }
                Item::Block(_) => {}
            }
        }
        Ok(())
    }

    fn note_syntax(&mut self, block: u64, record: &Record) {
        if block == block::ATTRIBUTE_GROUPS {
            for name in syntax::in_attribute_group(record.fields) {
                self.module.note_syntax(name, None);
            }
        } else if let Some(name) = syntax::in_record(block, record) {
            self.module.note_syntax(name, None);
        }
    }

    fn read_block(&mut self, block: Block<'a>, info: &mut BlockInfo) -> Result<()> {
        let id = block.id;
        block.for_each_record(info, |record| self.read_record(id, record))
    }

    fn read_record(&mut self, block: u64, record: Record<'a, '_>) -> Result<()> {
        self.note_syntax(block, &record);
        let text = || Some(record.text(0).into()).filter(|_| !record.fields.is_empty());
        match (block, record.code, record.fields) {
            (block::IDENTIFICATION, identification::STRING, _) => self.module.producer = text(),
            (block::MODULE, module::VERSION, &[version]) => self.has_string_table = version >= 2,
            (block::MODULE, module::TRIPLE, _) => self.module.triple = text(),
            (block::MODULE, module::DATALAYOUT, _) => self.module.layout = text(),
            (
                block::MODULE,
                module::VARIABLE
                | module::FUNCTION
                | module::OLD_ALIAS
                | module::ALIAS
                | module::IFUNC,
                _,
            ) => self.globals.push(Global::read(&record, self.has_string_table)?),
            (block::VALUE_SYMTAB, symtab::ENTRY, &[id, ..]) => self.name(id, record.text(1)),
            (block::VALUE_SYMTAB, symtab::FUNCTION_ENTRY, &[id, ..]) => {
                self.name(id, record.text(2));
            }
            (block::CONSTANTS, constant::SET_TYPE, _) => {}
            (block::CONSTANTS, constant::NULL, _) => self.constants.push(Operand::Integer(0)),
            // The lowest bit is the sign.
            (block::CONSTANTS, constant::INTEGER, &[value]) if value & 1 == 0 => {
                let value = u32::try_from(value >> 1);
                self.constants.push(value.map_or(Operand::Other, Operand::Integer));
            }
            (block::CONSTANTS, ..) => self.constants.push(Operand::Other),
            (block::METADATA, ..) => self.metadata.read(record)?,
            _ => {}
        }
        Ok(())
    }

    fn name(&mut self, id: u64, name: String) {
        if let Some(global) = self.globals.get_mut(id as usize) {
            global.name = name.into();
        }
    }

    fn finish(self) -> Module<'a> {
        let Self { mut module, globals, constants, metadata, .. } = self;
        for global in &globals {
            global.add_to(&mut module);
        }
        let value = |id: u64| match (id as usize).checked_sub(globals.len()) {
            None => Operand::Symbol(&globals[id as usize].name),
            Some(index) => constants.get(index).copied().unwrap_or(Operand::Other),
        };
        crate::metadata::apply(&mut module, |name| metadata.nodes(name, value));
        module
    }
}
