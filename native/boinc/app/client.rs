//! The thread that obeys the client and keeps it informed, whatever the search is doing.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use chirpless::Control;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::channels::Channels;
use super::{InitData, system};
use crate::cli::note;

/// Waits are counted in ticks and not by the clock, which runs on while a machine sleeps.
const TICKS_A_SECOND: u32 = 10;
const TICK: Duration = Duration::from_millis(1000 / TICKS_A_SECOND as u64);
const TICKS_OF_SILENCE: u32 = 30 * TICKS_A_SECOND;
/// After this a search that has not stopped loses its work since the last checkpoint.
const TICKS_TO_STOP: u32 = 20 * TICKS_A_SECOND;

/// What the work tells the client.
pub enum News {
    /// The share of the task that is done.
    Progress(f64),
    /// All work so far is on disk.
    Saved,
}

/// Why a task must end early.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    Quit,
    Abort,
}

impl Order {
    pub fn status(self) -> u8 {
        match self {
            Self::Quit => 0,
            Self::Abort => 194,
        }
    }
}

pub struct Client<'a> {
    channels: Channels,
    control: &'a Control,
    processes: System,
    pid: Option<Pid>,
    checkpoint_period: Duration,
    last_checkpoint: Instant,
    earlier_cpu_seconds: f64,
    saved_cpu_seconds: f64,
    fraction: f64,
    silent_ticks: u32,
    order: Option<Order>,
}

impl<'a> Client<'a> {
    pub fn new(channels: Channels, init: &InitData, control: &'a Control) -> Self {
        let earlier_cpu_seconds = init.earlier_cpu_time().as_secs_f64();
        Self {
            channels,
            control,
            processes: System::new(),
            pid: init.client_pid().map(Pid::from_u32),
            checkpoint_period: init.checkpoint_period(),
            last_checkpoint: Instant::now(),
            earlier_cpu_seconds,
            saved_cpu_seconds: earlier_cpu_seconds,
            fraction: 0.0,
            silent_ticks: 0,
            order: None,
        }
    }

    /// Runs `work` on this thread, and gives with its result the order that cut it short.
    pub fn attend<T>(self, work: impl FnOnce(&dyn Fn(News)) -> T) -> (T, Option<Order>) {
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            let attendant = scope.spawn(move || self.serve(&receiver));
            let worked = work(&|news| drop(sender.send(news)));
            drop(sender);
            attendant.thread().unpark();
            let order = attendant.join();
            (
                worked,
                order.unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        })
    }

    fn serve(mut self, news: &Receiver<News>) -> Option<Order> {
        let (mut ticks, mut ticks_since_order) = (0_u32, 0);
        while self.take_in(news) {
            self.obey();
            if ticks % TICKS_A_SECOND == 0 {
                self.send_status();
                if self.is_gone() {
                    self.end(Order::Quit, "The client is gone");
                }
            }
            if self.last_checkpoint.elapsed() >= self.checkpoint_period && !self.control.is_paused()
            {
                self.last_checkpoint = Instant::now();
                self.control.checkpoint();
            }
            ticks_since_order += u32::from(self.order.is_some());
            if let (Some(order), TICKS_TO_STOP) = (self.order, ticks_since_order) {
                note("The search does not stop, so it is cut off");
                system::exit_at_once(order.status());
            }
            ticks = ticks.wrapping_add(1);
            thread::park_timeout(TICK);
        }
        self.send_last_status();
        self.order
    }

    /// Gives false once the work has ended.
    fn take_in(&mut self, news: &Receiver<News>) -> bool {
        loop {
            match news.try_recv() {
                Ok(News::Progress(fraction)) => self.fraction = self.fraction.max(fraction),
                Ok(News::Saved) => {
                    // The client sees a checkpoint only as a change of this time, and a GPU task uses little.
                    self.saved_cpu_seconds = self.cpu_seconds().max(self.saved_cpu_seconds + 1e-3);
                    self.last_checkpoint = Instant::now();
                }
                Err(end) => return end == TryRecvError::Empty,
            }
        }
    }

    fn obey(&mut self) {
        self.silent_ticks = match self.channels.heartbeat.receive() {
            Some(_) => 0,
            None => self.silent_ticks.saturating_add(1),
        };
        let message = self.channels.orders.receive().unwrap_or_default();
        for tag in message.split(['<', '/', '>']) {
            match tag {
                "suspend" => self.control.pause(),
                "resume" => self.control.resume(),
                "quit" => self.end(Order::Quit, "The client says to quit"),
                "abort" => self.end(Order::Abort, "The client aborts the task"),
                "reread_app_info" => {
                    if let Ok(init) = InitData::read() {
                        self.checkpoint_period = init.checkpoint_period();
                    }
                }
                _ => {}
            }
        }
    }

    fn end(&mut self, order: Order, reason: &str) {
        if self.order < Some(order) {
            note(reason);
            self.order = Some(order);
            self.control.stop();
        }
    }

    fn is_gone(&mut self) -> bool {
        match self.pid {
            Some(pid) => {
                (self.process(pid)).is_none_or(|client| client.status() == ProcessStatus::Zombie)
            }
            None => self.silent_ticks >= TICKS_OF_SILENCE,
        }
    }

    fn send_status(&mut self) -> bool {
        let (saved, fraction) = (self.saved_cpu_seconds, self.fraction);
        let current = self.cpu_seconds().max(saved);
        self.channels.status.send(&format!(
            "<current_cpu_time>{current:.3}</current_cpu_time>\n\
             <checkpoint_cpu_time>{saved:.3}</checkpoint_cpu_time>\n\
             <fraction_done>{fraction:.6}</fraction_done>\n"
        ))
    }

    /// The client reads once a second. It should hear of a last checkpoint, but the GPU is not
    /// kept idle for the last CPU time of a finished task.
    fn send_last_status(&mut self) {
        let tries = if self.order == Some(Order::Quit) {
            TICKS_A_SECOND + 2
        } else {
            2
        };
        for _ in 0..tries {
            if self.send_status() {
                return;
            }
            thread::sleep(TICK);
        }
    }

    fn cpu_seconds(&mut self) -> f64 {
        let own = self.process(Pid::from_u32(std::process::id()));
        let milliseconds = own.map_or(0, Process::accumulated_cpu_time);
        self.earlier_cpu_seconds + milliseconds as f64 / 1e3
    }

    fn process(&mut self, pid: Pid) -> Option<&Process> {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu();
        (self.processes).refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
        self.processes.process(pid)
    }
}
