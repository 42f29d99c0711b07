//! Parallel iterators: rayon's, or in a browser their sequential equivalents. A Web Worker has one thread, and rayon
//! would only add to the page's download.

#[cfg(not(target_arch = "wasm32"))]
pub use rayon::{current_num_threads, prelude::*};
#[cfg(target_arch = "wasm32")]
pub use sequential::*;
#[cfg(not(target_arch = "wasm32"))]
pub use std::marker::Sync as Shareable;

#[cfg(target_arch = "wasm32")]
mod sequential {
    use std::slice::{Chunks, ChunksMut, Iter, IterMut};

    /// What threads can share. Without them, anything is.
    pub trait Shareable {}

    impl<T> Shareable for T {}

    pub fn current_num_threads() -> usize {
        1
    }

    pub trait IntoParallelIterator: IntoIterator + Sized {
        fn into_par_iter(self) -> Self::IntoIter {
            self.into_iter()
        }
    }

    impl<T: IntoIterator> IntoParallelIterator for T {}

    pub trait ParallelSlice<T>: AsRef<[T]> + AsMut<[T]> {
        fn par_iter(&self) -> Iter<'_, T> {
            self.as_ref().iter()
        }

        fn par_iter_mut(&mut self) -> IterMut<'_, T> {
            self.as_mut().iter_mut()
        }

        fn par_chunks(&self, size: usize) -> Chunks<'_, T> {
            self.as_ref().chunks(size)
        }

        fn par_chunks_mut(&mut self, size: usize) -> ChunksMut<'_, T> {
            self.as_mut().chunks_mut(size)
        }
    }

    impl<T> ParallelSlice<T> for [T] {}

    pub trait ParallelExtend<T>: Extend<T> {
        fn par_extend(&mut self, items: impl Iterator<Item = T>) {
            self.extend(items);
        }
    }

    impl<T> ParallelExtend<T> for Vec<T> {}

    pub trait ParallelIterator: Iterator + Sized {
        fn with_min_len(self, _: usize) -> Self {
            self
        }

        fn flat_map_iter<I: IntoIterator>(
            self,
            map: impl Fn(Self::Item) -> I,
        ) -> impl Iterator<Item = I::Item> {
            self.flat_map(map)
        }

        fn map_init<S, R>(
            self,
            init: impl Fn() -> S,
            map: impl Fn(&mut S, Self::Item) -> R,
        ) -> impl Iterator<Item = R> {
            let mut state = init();
            self.map(move |item| map(&mut state, item))
        }

        fn for_each_init<S>(self, init: impl Fn() -> S, act: impl Fn(&mut S, Self::Item)) {
            self.map_init(init, act).for_each(drop);
        }
    }

    impl<T: Iterator> ParallelIterator for T {}
}
