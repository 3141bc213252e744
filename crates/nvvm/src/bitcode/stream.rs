//! Blocks, abbreviations and records of LLVM's bitstream container.
//!
//! Only the bit cursor comes from `llvm-bitcode`. Its record reader reserves memory from declared
//! lengths, even when a record is merely dropped, so one damaged byte can abort the process.

use std::collections::HashMap;
use std::rc::Rc;

use llvm_bitcode::Cursor;

use crate::error::{Error, Result};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;

const BLOCK_INFO: u64 = 0;
const SET_BLOCK_ID: u64 = 1;

/// Literals take no input, so this bounds the work per input bit. LLVM's longest has about 20.
const MAX_ABBREVIATION_LENGTH: u64 = 64;

#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u8),
    Vbr(u8),
    Char6,
    Array,
    Blob,
}

type Abbreviation = Rc<[Encoding]>;

/// The abbreviations that BLOCKINFO gives to every block of a kind.
#[derive(Default)]
pub(super) struct BlockInfo(HashMap<u64, Vec<Abbreviation>>);

/// A run of bits that knows its place in the input.
pub(super) struct Bits<'a> {
    cursor: Cursor<'a>,
    end: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8], offset: usize) -> Self {
        Self { cursor: Cursor::new(bytes), end: offset + bytes.len() }
    }

    fn offset(&self) -> usize {
        self.end - self.cursor.unconsumed_bit_len().div_ceil(8)
    }

    fn error(&self, reason: &'static str) -> Error {
        Error { offset: self.offset(), reason }
    }

    fn cut_short(&self) -> Error {
        self.error("the bitcode is cut short")
    }

    fn fixed(&mut self, width: u8) -> Result<u64> {
        self.cursor.read(width).map_err(|_| self.cut_short())
    }

    pub fn vbr(&mut self, width: u8) -> Result<u64> {
        let more = 1 << (width - 1);
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(usize::from(width - 1)) {
            let chunk = self.fixed(width)?;
            value |= (chunk & (more - 1)) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
        }
        Err(self.error("a number has more than 64 bits"))
    }

    /// Reads `count` bytes that start and end on a 32-bit boundary.
    fn aligned_bytes(&mut self, count: u64) -> Result<&'a [u8]> {
        self.align()?;
        let count = u32::try_from(count).map_err(|_| self.cut_short())?;
        let bytes = self.cursor.read_bytes(count as usize).map_err(|_| self.cut_short())?;
        self.align()?;
        Ok(bytes)
    }

    fn align(&mut self) -> Result<()> {
        self.cursor.align32().map_err(|_| self.cut_short())
    }

    /// Reads a value that takes at least one bit, so that arrays end with the input.
    fn element(&mut self, encoding: Encoding) -> Result<u64> {
        const CHAR6: &[u8; 64] =
            b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Vbr(width) => self.vbr(width),
            Encoding::Char6 => Ok(CHAR6[self.fixed(6)? as usize].into()),
            _ => Err(self.error("an array has an invalid element type")),
        }
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        let length = self.vbr(5)?;
        if length > MAX_ABBREVIATION_LENGTH {
            return Err(self.error("an abbreviation is too long"));
        }
        (0..length).map(|_| self.encoding()).collect()
    }

    fn encoding(&mut self) -> Result<Encoding> {
        if self.fixed(1)? == 1 {
            return Ok(Encoding::Literal(self.vbr(8)?));
        }
        match self.fixed(3)? {
            kind @ (1 | 2) => match (kind, self.vbr(5)?) {
                (_, 0) => Ok(Encoding::Literal(0)),
                (1, width @ 1..=32) => Ok(Encoding::Fixed(width as u8)),
                (2, width @ 2..=32) => Ok(Encoding::Vbr(width as u8)),
                _ => Err(self.error("an abbreviation has an invalid field width")),
            },
            3 => Ok(Encoding::Array),
            4 => Ok(Encoding::Char6),
            5 => Ok(Encoding::Blob),
            _ => Err(self.error("an abbreviation has an unknown encoding")),
        }
    }
}

pub(super) enum Item<'a, 'block> {
    /// A nested block. Dropping it skips it, at no cost.
    Block(Block<'a>),
    Record(Record<'a, 'block>),
}

pub(super) struct Record<'a, 'block> {
    pub code: u64,
    pub fields: &'block [u64],
    pub blob: &'a [u8],
    pub offset: usize,
}

impl Record<'_, '_> {
    pub fn error(&self, reason: &'static str) -> Error {
        Error { offset: self.offset, reason }
    }

    /// The fields from `start` on, as characters.
    pub fn text(&self, start: usize) -> String {
        let bytes: Vec<u8> = self.fields.iter().skip(start).map(|&field| field as u8).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

pub(super) struct Block<'a> {
    pub id: u64,
    bits: Bits<'a>,
    id_width: u8,
    abbreviations: Vec<Abbreviation>,
    /// The current record: its code, then its fields.
    values: Vec<u64>,
}

impl<'a> Block<'a> {
    /// The stream after the magic number, which holds the outermost blocks.
    pub fn top_level(bits: Bits<'a>) -> Self {
        Self::new(u64::MAX, bits, 2)
    }

    fn new(id: u64, bits: Bits<'a>, id_width: u8) -> Self {
        Self { id, bits, id_width, abbreviations: Vec::new(), values: Vec::new() }
    }

    pub fn error(&self, reason: &'static str) -> Error {
        self.bits.error(reason)
    }

    /// The next record or nested block, or `None` at the end of this block.
    pub fn next(&mut self, info: &mut BlockInfo) -> Result<Option<Item<'a, '_>>> {
        loop {
            match self.bits.fixed(self.id_width)? {
                END_BLOCK => return Ok(None),
                ENTER_BLOCK => match self.nested()? {
                    block if block.id == BLOCK_INFO => block.read_info(info)?,
                    block => return Ok(Some(Item::Block(block))),
                },
                DEFINE_ABBREVIATION => self.abbreviations.push(self.bits.abbreviation()?),
                id => return Ok(Some(Item::Record(self.record(id, info)?))),
            }
        }
    }

    /// Visits each record of this block, and skips nested blocks.
    pub fn for_each_record(
        mut self,
        info: &mut BlockInfo,
        mut visit: impl FnMut(Record<'a, '_>) -> Result<()>,
    ) -> Result<()> {
        while let Some(item) = self.next(info)? {
            if let Item::Record(record) = item {
                visit(record)?;
            }
        }
        Ok(())
    }

    fn nested(&mut self) -> Result<Self> {
        let id = self.bits.vbr(8)?;
        let id_width @ 2..=32 = self.bits.vbr(4)? else {
            return Err(self.error("a block has an invalid abbreviation width"));
        };
        self.bits.align()?;
        let words = self.bits.fixed(32)?;
        let offset = self.bits.offset();
        let body = self.bits.aligned_bytes(words * 4)?;
        Ok(Self::new(id, Bits::new(body, offset), id_width as u8))
    }

    fn read_info(mut self, info: &mut BlockInfo) -> Result<()> {
        let mut subject = None;
        loop {
            match (self.bits.fixed(self.id_width)?, subject) {
                (END_BLOCK, _) => return Ok(()),
                (DEFINE_ABBREVIATION, Some(id)) => {
                    info.0.entry(id).or_default().push(self.bits.abbreviation()?);
                }
                (UNABBREVIATED, _) => {
                    let record = self.record(UNABBREVIATED, info)?;
                    if record.code == SET_BLOCK_ID {
                        subject = record.fields.first().copied();
                    }
                }
                _ => return Err(self.error("the block information is invalid")),
            }
        }
    }

    fn record(&mut self, id: u64, info: &BlockInfo) -> Result<Record<'a, '_>> {
        let offset = self.bits.offset();
        let mut blob: &[u8] = &[];
        self.values.clear();
        if id == UNABBREVIATED {
            self.values.push(self.bits.vbr(6)?);
            self.read_array(Encoding::Vbr(6))?;
        } else {
            let abbreviation = self.abbreviation(id, info)?;
            let mut encodings = abbreviation.iter().copied();
            while let Some(encoding) = encodings.next() {
                match encoding {
                    Encoding::Literal(value) => self.values.push(value),
                    Encoding::Array => self.read_array(encodings.next().unwrap_or(encoding))?,
                    Encoding::Blob => {
                        let length = self.bits.vbr(6)?;
                        blob = self.bits.aligned_bytes(length)?;
                    }
                    scalar => self.values.push(self.bits.element(scalar)?),
                }
            }
        }
        let (&code, fields) =
            self.values.split_first().ok_or(Error { offset, reason: "a record has no code" })?;
        Ok(Record { code, fields, blob, offset })
    }

    /// Shared abbreviations are numbered first, then the block's own.
    fn abbreviation(&self, id: u64, info: &BlockInfo) -> Result<Abbreviation> {
        let shared = info.0.get(&self.id).into_iter().flatten();
        let found = shared.chain(&self.abbreviations).nth((id - UNABBREVIATED - 1) as usize);
        found.cloned().ok_or_else(|| self.error("a record uses an undefined abbreviation"))
    }

    fn read_array(&mut self, encoding: Encoding) -> Result<()> {
        for _ in 0..self.bits.vbr(6)? {
            self.values.push(self.bits.element(encoding)?);
        }
        Ok(())
    }
}
