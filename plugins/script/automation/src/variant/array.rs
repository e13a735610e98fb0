//! Arrays of variants.

use crate::{Fault, Result, Variant, with_stack_room};

/// An array whose indexes start at 0. The first index runs fastest, as in Automation.
#[derive(Clone, Debug)]
pub struct Array {
    items: Vec<Variant>,
    shape: Shape,
}

#[derive(Clone, Debug)]
enum Shape {
    List,
    /// The length of each dimension; none for `Dim a()`.
    Grid(Box<[usize]>),
}

impl Array {
    /// The most elements that an array may have.
    const MAX_ELEMENTS: usize = 50_000_000;

    /// An array of Empty with these lengths. With none, it has yet to be given dimensions.
    pub fn new(lengths: &[usize]) -> Result<Self> {
        let mut array = Self::from(Vec::new());
        array.set_lengths(lengths)?;
        Ok(array)
    }

    /// Changes the length of the last dimension and keeps the elements: `ReDim Preserve`.
    pub fn resize(&mut self, lengths: &[usize]) -> Result<()> {
        let dimensions = self.dimensions();
        let others_stay = || (0..dimensions - 1).all(|index| self.length(index) == Some(lengths[index]));
        if dimensions > 0 && !(dimensions == lengths.len() && others_stay()) {
            return Err(Fault::SubscriptOutOfRange.because("ReDim Preserve can change only the last bound"));
        }
        self.set_lengths(lengths)
    }

    fn set_lengths(&mut self, lengths: &[usize]) -> Result<()> {
        let start = usize::from(!lengths.is_empty());
        let count = lengths.iter().fold(start, |count, &length| count.saturating_mul(length));
        Self::check_count(count)?;
        let more = count.saturating_sub(self.items.len());
        self.items.try_reserve(more).map_err(|error| Fault::OutOfMemory.refusal(error))?;
        self.items.resize(count, Variant::Empty);
        self.shape = if lengths.len() == 1 { Shape::List } else { Shape::Grid(lengths.into()) };
        Ok(())
    }

    /// Refuses a number of elements above the limit.
    pub fn check_count(count: usize) -> Result<()> {
        if count > Self::MAX_ELEMENTS {
            let limit = Self::MAX_ELEMENTS;
            return Err(Fault::OutOfMemory.refusal(format_args!("an array holds at most {limit} elements")));
        }
        Ok(())
    }

    /// The number of dimensions.
    #[inline]
    pub fn dimensions(&self) -> usize {
        match &self.shape {
            Shape::List => 1,
            Shape::Grid(lengths) => lengths.len(),
        }
    }

    /// The length of a dimension, counting those from 0.
    #[inline]
    pub fn length(&self, dimension: usize) -> Option<usize> {
        match &self.shape {
            Shape::List => (dimension == 0).then_some(self.items.len()),
            Shape::Grid(lengths) => lengths.get(dimension).copied(),
        }
    }

    /// Whether the array has exactly one dimension.
    #[inline]
    pub fn is_list(&self) -> bool {
        matches!(self.shape, Shape::List)
    }

    /// All the elements.
    #[inline]
    pub fn items(&self) -> &[Variant] {
        &self.items
    }

    /// All the elements, to change.
    #[inline]
    pub fn items_mut(&mut self) -> &mut [Variant] {
        &mut self.items
    }

    /// Where in [`Array::items`] the element with these indexes is.
    pub fn offset(&self, indexes: impl ExactSizeIterator<Item = Result<i32>>) -> Result<usize> {
        if indexes.len() != self.dimensions() || indexes.len() == 0 {
            let (dimensions, given) = (self.dimensions(), indexes.len());
            return Err(Fault::SubscriptOutOfRange
                .because(format_args!("the array has {dimensions} dimension(s), not {given}")));
        }
        let (mut offset, mut stride) = (0, 1_usize);
        for (dimension, index) in indexes.enumerate() {
            let length = self.length(dimension).unwrap_or(0);
            offset += stride.saturating_mul(Self::check_index(index?, length)?).min(Self::MAX_ELEMENTS);
            stride = stride.saturating_mul(length);
        }
        Ok(offset)
    }

    /// `index`, if a dimension of this length has it.
    #[inline]
    pub(crate) fn check_index(index: i32, length: usize) -> Result<usize> {
        usize::try_from(index).ok().filter(|&index| index < length).ok_or_else(|| {
            let last = length as i64 - 1;
            Fault::SubscriptOutOfRange.because(format_args!("{index} is not within 0 to {last}"))
        })
    }
}

impl From<Vec<Variant>> for Array {
    fn from(items: Vec<Variant>) -> Self {
        Self { items, shape: Shape::List }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        with_stack_room(|| self.items.clear());
    }
}
