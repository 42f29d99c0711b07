//! The presets, sized to the device.

use std::io::Read;

use chirpless::internal::SearchCache;
use chirpless::internal::demo::{Scene, SceneSpec, Sizing};
use chirpless::{Event, Files, Result};

use super::context::{Context, post};
use super::search;
use crate::protocol::{
    self, Command, DeviceKind, DeviceOption, Failure, FailureKind, Message, NamedBlob, Results,
    SceneRequest, SearchOptions, Template, Truth,
};

/// Searches only until the size is known.
pub async fn scene(context: &Context, request: &SceneRequest) -> Result<protocol::Scene, Failure> {
    let (mut sizing, cache) = (sizing(context, request), SearchCache::default());
    loop {
        let (scene, described) = simulate(request, sizing.size, &[])?;
        if sizing.is_final() {
            return Ok(described);
        }
        let command = &with_device(described.command, request.device);
        let options = SearchOptions {
            resume: None,
            checkpoint_period: None,
            snapshots: true,
        };
        let stop = &mut |event: &Event| needs_restart(&mut sizing, event) || sizing.is_final();
        unless_stopped(
            search::run_until(context, options, command, &scene.files, &cache, stop).await,
        )?;
    }
}

/// Simulates the data and searches them, with the context's flags in place of the preset's. A search of the wrong size
/// restarts on the open device, whose kernels are compiled by then. A GPU runs untuned, to start at once.
pub async fn run(
    context: &Context,
    request: &SceneRequest,
    options: SearchOptions,
) -> Result<Results, Failure> {
    let (mut sizing, cache) = (sizing(context, request), SearchCache::default());
    loop {
        let (scene, mut described) = simulate(request, sizing.size, &context.command.args)?;
        described.command = with_device(described.command, request.device);
        let (command, options) = (&described.command.clone(), options.clone());
        post(Message::Scene(described));
        let stop = &mut |event: &Event| needs_restart(&mut sizing, event);
        let ended = search::run_until(context, options, command, &scene.files, &cache, stop);
        if let Some((results, outcome)) = unless_stopped(ended.await)? {
            return Ok(Results {
                injection: Some(Template::new(scene.sky, scene.spin)),
                found: Some(scene.found(&outcome)),
                size: Some(sizing.size),
                ..results
            });
        }
    }
}

fn sizing(context: &Context, request: &SceneRequest) -> Sizing {
    let is_on_gpu = request.device != DeviceOption::Cpu
        && (context.adapter.as_ref()).is_some_and(|adapter| adapter.kind == DeviceKind::Gpu);
    Sizing::new(request.size, request.seconds, is_on_gpu)
}

fn needs_restart(sizing: &mut Sizing, event: &Event) -> bool {
    matches!(event, Event::Progress(now)
        if sizing.needs_restart(now.elapsed.as_secs_f64(), now.done as f64 / now.total as f64))
}

fn unless_stopped<T>(ended: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match ended {
        Err(failure) if failure.kind == FailureKind::Cancelled => Ok(None),
        ended => ended.map(Some),
    }
}

fn with_device(mut command: Command, device: DeviceOption) -> Command {
    if !command.args.iter().any(|arg| arg.starts_with("--device")) {
        command.args.push(format!("--device={}", device.name()));
    }
    command
}

/// `flags` replace the preset's of the same names.
fn simulate(
    request: &SceneRequest,
    size: f64,
    flags: &[String],
) -> Result<(Scene, protocol::Scene)> {
    let (preset, pulsar) = (request.preset.parse()?, request.pulsar);
    let scene = Scene::new(&SceneSpec {
        preset,
        seed: request.seed.into(),
        strength: pulsar.strength,
        frequency: pulsar.frequency,
        alpha: pulsar.alpha,
        delta: pulsar.delta,
        size,
    })?;
    let named = |name: String| {
        let mut bytes = Vec::new();
        scene.files.open(&name).ok()?.read_to_end(&mut bytes).ok()?;
        let blob = gloo::file::Blob::new(&bytes[..]).into();
        Some(NamedBlob { name, blob })
    };
    let is_kept =
        |arg: &&String| (flags.iter()).all(|flag| flag.split('=').next() != arg.split('=').next());
    let names = scene.files.list("").unwrap_or_default();
    let command = Command {
        args: scene
            .args
            .iter()
            .filter(is_kept)
            .chain(flags)
            .cloned()
            .collect(),
        files: names.into_iter().filter_map(named).collect(),
    };
    let truth = Truth {
        preset,
        injection: Template::new(scene.sky, scene.spin),
        strain: scene.strain,
        line: scene.line,
        templates: scene.templates as f64,
        size,
    };
    Ok((scene, protocol::Scene { command, truth }))
}
