//! Reading and whitening on workers that share no memory with the search, as a browser's are.
//!
//! Readers only save time. What one fails to do the search does itself, and so meets the same error.

use std::cell::RefCell;
use std::io::SeekFrom;
use std::ops::Range;
use std::rc::Rc;

use futures_channel::oneshot;
use futures_util::future::join_all;
use futures_util::{Stream, StreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::data::{Catalogue, Loader, StreamSfts, Whitened};
use crate::engine::workers::{SpareWorkers, WorkerPort, decode, encode};
use crate::formats::{Files, SftBlock, SftFile};
use crate::plan::{self, Outline, Prepared, Resources, SearchSpec};
use crate::sort::SharedSort;
use crate::{Error, Result};

/// Each file's blocks.
type Listings = Vec<Vec<SftBlock>>;

#[derive(Serialize, Deserialize)]
enum Request {
    /// List the blocks that begin within these bytes of these files.
    List(Vec<(String, Range<u64>)>),
    /// Lay out the search, for the requests that follow.
    Outline(Vec<String>, Listings),
    /// Whiten some SFTs of a stream. Their bins follow the encoded reply.
    Whiten(Part),
}

#[derive(Clone, Serialize, Deserialize)]
struct Part {
    stream: usize,
    sfts: Range<usize>,
}

/// Readers at work on the files of one search.
pub struct ReaderPool {
    workers: Vec<WorkerPort>,
    names: Vec<String>,
    lengths: Vec<u64>,
}

impl ReaderPool {
    /// Starts readers, if the SFTs are enough for two. Each of `readers` is a [`serve`] of the same search.
    pub(super) fn start(
        readers: &SpareWorkers,
        spec: &SearchSpec,
        files: &dyn Files,
    ) -> Option<Self> {
        if readers.most < 2 {
            return None;
        }
        let names = Catalogue::names_of(&spec.data.sfts, files).ok()?;
        let length = |name: &String| files.open(name).ok()?.seek(SeekFrom::End(0)).ok();
        let lengths: Vec<u64> = names.iter().map(length).collect::<Option<_>>()?;
        let workers = readers.start(lengths.iter().sum(), readers.most);
        (!workers.is_empty()).then_some(Self {
            workers,
            names,
            lengths,
        })
    }

    /// Gives what [`plan::prepare`] would, and the outline to `early` as soon as it is known.
    pub(super) async fn prepare(
        self,
        spec: &SearchSpec,
        resources: &Resources,
        files: &dyn Files,
        warnings: &mut Vec<String>,
        early: oneshot::Sender<Rc<Outline>>,
    ) -> Result<Prepared> {
        let listings = self.listings(files).await;
        if let Ok(listings) = &listings {
            let request = encode(&Request::Outline(self.names.clone(), listings.clone()));
            for worker in &self.workers {
                drop(worker(request.clone()));
            }
        }
        let outline = outline(spec, files, warnings, self.names.clone(), listings);
        let outline = Rc::new(outline?);
        drop(early.send(Rc::clone(&outline)));
        outline.check_room(resources)?;
        let loader = outline.loader(files)?;
        let whitened = self.whitened(&loader).await?;
        outline.checked(outline.prepared(loader.assemble(whitened)?), warnings)
    }

    /// Each reader takes an equal share of the files' bytes, laid end to end.
    async fn listings(&self, files: &dyn Files) -> Result<Listings> {
        let share = (self.lengths.iter().sum::<u64>()).div_ceil(self.workers.len() as u64);
        let list = async |(number, worker): (u64, &WorkerPort)| {
            let (mut start, mut own) = (0, Vec::new());
            for (file, &length) in self.lengths.iter().enumerate() {
                let within = |edge: u64| (edge * share).saturating_sub(start).min(length);
                let bytes = within(number)..within(number + 1);
                own.extend((!bytes.is_empty()).then_some((file, bytes)));
                start += length;
            }
            let named =
                (own.iter()).map(|(file, bytes)| (self.names[*file].clone(), bytes.clone()));
            let reply = worker(encode(&Request::List(named.collect()))).await;
            let found = answer::<Listings>(&reply.unwrap_or_default()).map(|(found, _)| found);
            own.into_iter().zip(found.unwrap_or_default())
        };
        let mut listings = vec![Vec::new(); self.names.len()];
        let shares = join_all((0..).zip(&self.workers).map(list)).await;
        for ((file, _), blocks) in shares.into_iter().flatten() {
            listings[file].extend(blocks);
        }
        for ((blocks, name), &length) in listings.iter_mut().zip(&self.names).zip(&self.lengths) {
            if !SftBlock::fill_a_file(blocks, length) {
                *blocks = SftFile::open(name, files)?.blocks()?;
            }
        }
        Ok(listings)
    }

    /// Equal shares by detector and then time. As files are usually named, a reader has listed its own.
    fn shares(&self, loader: &Loader) -> Vec<Vec<Part>> {
        let mut streams: Vec<_> = loader.streams.iter().enumerate().collect();
        streams.shared_sort_by_key(|(_, members)| members.detector);
        let total: usize = streams.iter().map(|(_, own)| own.entries.len()).sum();
        let share = total.div_ceil(self.workers.len());
        let (mut shares, mut assigned) = (vec![Vec::new(); self.workers.len()], 0);
        for (stream, members) in streams {
            let mut first = 0;
            while first < members.entries.len() {
                let count = (members.entries.len() - first).min(share - assigned % share);
                let sfts = first..first + count;
                shares[assigned / share].push(Part { stream, sfts });
                (first, assigned) = (first + count, assigned + count);
            }
        }
        shares
    }

    async fn whitened(&self, loader: &Loader<'_>) -> Result<Vec<Whitened>> {
        let room = |members: &StreamSfts| loader.room_for(members.entries.len());
        let bins: Result<Vec<_>> = loader.streams.iter().map(room).collect();
        let bins = RefCell::new(bins?);
        let width = loader.bins_per_sft();
        let span = |part: &Part| part.sfts.start * width..part.sfts.end * width;
        let receive = async |(worker, parts): (&WorkerPort, Vec<Part>)| {
            let request = |part: &Part| worker(encode(&Request::Whiten(part.clone())));
            let (replies, mut done): (Vec<_>, _) =
                (parts.iter().map(request).collect(), Vec::new());
            for (part, reply) in parts.into_iter().zip(replies) {
                let reply = reply.await.unwrap_or_default();
                let own = &mut bins.borrow_mut()[part.stream][span(&part)];
                let sfts = answer(&reply).map(|(sfts, bytes)| {
                    bytemuck::cast_slice_mut(own).copy_from_slice(bytes);
                    sfts
                });
                done.push((part, sfts));
            }
            done
        };
        let shares = self.workers.iter().zip(self.shares(loader));
        let mut parts: Vec<_> =
            (join_all(shares.map(receive)).await.into_iter().flatten()).collect();
        parts.shared_sort_by_key(|(part, _)| (part.stream, part.sfts.start));
        let empty = |bins| Whitened {
            sfts: Vec::new(),
            bins,
        };
        let mut streams: Vec<_> = bins.into_inner().into_iter().map(empty).collect();
        for (part, sfts) in parts {
            let Whitened { sfts: all, bins } = &mut streams[part.stream];
            let redo = || loader.whiten(part.stream, part.sfts.clone(), &mut bins[span(&part)]);
            all.extend(sfts.map_or_else(redo, Ok)?);
        }
        Ok(streams)
    }
}

/// A reply and the bytes after it, unless the reader failed.
fn answer<T: DeserializeOwned>(bytes: &[u8]) -> Option<(T, &[u8])> {
    postcard::take_from_bytes(bytes).ok()
}

fn outline(
    spec: &SearchSpec,
    files: &dyn Files,
    warnings: &mut Vec<String>,
    names: Vec<String>,
    listings: Result<Listings>,
) -> Result<Outline> {
    plan::outline_with(spec, files, warnings, |start_times, warnings| {
        Catalogue::of_listings(&spec.data.sfts, names, listings?, start_times, warnings)
    })
}

/// Runs a reader: gives each message one reply, until there are no more. Work that fails gets an empty one.
pub async fn serve(
    spec: &SearchSpec,
    files: &dyn Files,
    mut messages: impl Stream<Item = Vec<u8>> + Unpin,
    reply: impl Fn(&[&[u8]]),
) {
    let laid_out = loop {
        match messages.next().await.as_deref().map(decode) {
            Some(Ok(Request::List(wanted))) => {
                let list = |(name, bytes): &(String, Range<u64>)| {
                    let blocks = SftFile::open(name, files)
                        .and_then(|mut file| file.blocks_within(bytes.clone()));
                    blocks.unwrap_or_default()
                };
                reply(&[&encode(&wanted.iter().map(list).collect::<Listings>())]);
            }
            Some(Ok(Request::Outline(names, listings))) => {
                reply(&[]);
                break outline(spec, files, &mut Vec::new(), names, Ok(listings));
            }
            _ => return,
        }
    };
    let loader =
        (laid_out.as_ref().map_err(Error::clone)).and_then(|outline| outline.loader(files));
    while let Some(Ok(Request::Whiten(Part { stream, sfts }))) =
        messages.next().await.as_deref().map(decode)
    {
        let whitened = loader.as_ref().ok().and_then(|loader| {
            let mut bins = loader.room_for(sfts.len()).ok()?;
            Some((loader.whiten(stream, sfts, &mut bins).ok()?, bins))
        });
        match whitened {
            Some((sfts, bins)) => reply(&[&encode(&sfts), bytemuck::cast_slice(&bins)]),
            None => reply(&[]),
        }
    }
}
