// One SFT as a template sees it. The including file binds `states` and `templates`.
//
// Every template may have its own sky position, so the barycentring of app/astro/barycentre.rs is
// repeated here. The Roemer delay is an exact product of integers plus a correction under 0.02 s.
// Rounding then moves an arrival by about 1e-7 s, or 1e-4 cycles at 1 kHz.

// A vector as integers and what they leave.
struct Split {
    whole: vec4i,
    rest: vec4f,
}

// The detector at an SFT's centre.
struct SftState {
    position: Split,
    // w is the rate of the Einstein delay.
    velocity: vec4f,
    // The unit vector from the Sun, and the distance; zeros without the Shapiro delay.
    sun: vec4f,
    response: array<f32, 6>,
    // Time since the epoch, with the Einstein delay.
    seconds: u32,
    rest: f32,
}

// They share a buffer, as a kernel may bind only eight.
struct States {
    circle: array<Node, NODES>,
    sfts: array<SftState>,
}

struct ListTemplate {
    source: Source,
    orbit: Orbit,
    direction: Split,
    plus: array<f32, 6>,
    cross: array<f32, 6>,
    // The phase at the epoch.
    cycles: f32,
    // The edges of its noise, which are equal if it has none of its own.
    edges: vec2u,
}

// 0 if no template has an orbit, which saves registers.
override ORBITS: u32 = 1;

const POSITION_UNIT = 1.0 / 64.0;
const DIRECTION_UNIT = 1.0 / 32768.0;
// A product of those units is 2^-21 s.
const SECOND_BITS = 21u;
// Twice the Sun's mass, the astronomical unit and the Sun's radius, in seconds.
const SHAPIRO_SCALE = 9.852e-6;
const ASTRONOMICAL_UNIT = 499.004784;
const SUN_RADIUS = 2.322;

// The delay and its rate. The detector's velocity stands in for the Earth's relative to the Sun.
fn shapiro_delay(sun: vec4f, velocity: vec3f, direction: vec3f) -> vec2f {
    if sun.w == 0.0 {
        return vec2f();
    }
    let along = sun.w * dot(sun.xyz, direction);
    let across = sun.w * sun.xyz - along * direction;
    let impact = max(length(across), 1e-6);
    if impact < SUN_RADIUS && along < 0.0 {
        let grazing_path = SUN_RADIUS * SUN_RADIUS / (length(vec2f(SUN_RADIUS, along)) - along);
        let delay = log(ASTRONOMICAL_UNIT / grazing_path) + 2.0 * (1.0 - impact / SUN_RADIUS);
        return SHAPIRO_SCALE * vec2f(delay, -2.0 * dot(velocity, across) / (impact * SUN_RADIUS));
    }
    // The distance plus `along`, in a form that does not cancel near the Sun.
    let bisector = sun.xyz + direction;
    let path = 0.5 * sun.w * dot(bisector, bisector);
    return -SHAPIRO_SCALE * vec2f(log(path / ASTRONOMICAL_UNIT), dot(velocity, bisector) / path);
}

fn arrival_at(sft: u32, own: u32) -> Arrival {
    let position = states.sfts[sft].position;
    let split = templates[own].direction;
    let direction = vec3f(split.whole.xyz) * DIRECTION_UNIT + split.rest.xyz;
    let exact = dot(split.whole.xyz, position.whole.xyz);
    let seconds = (exact + (1 << (SECOND_BITS - 1))) >> SECOND_BITS;
    let correction = dot(split.rest.xyz, vec3f(position.whole.xyz) * POSITION_UNIT) + dot(direction, position.rest.xyz);
    let shapiro = shapiro_delay(states.sfts[sft].sun, states.sfts[sft].velocity.xyz, direction);
    let rest = f32(exact - (seconds << SECOND_BITS)) * (POSITION_UNIT * DIRECTION_UNIT)
        + (states.sfts[sft].rest + correction - shapiro.x);
    var antenna = vec2f();
    for (var at = 0u; at < 6; at++) {
        antenna += vec2f(templates[own].plus[at], templates[own].cross[at]) * states.sfts[sft].response[at];
    }
    let doppler = dot(states.sfts[sft].velocity, vec4f(direction, 1.0)) - shapiro.y;
    let arrival = Arrival(states.sfts[sft].seconds + bitcast<u32>(seconds), rest, doppler, antenna.x, antenna.y, Slope());
    if ORBITS != 0 && templates[own].orbit.bits != 0 {
        return emitted(arrival, templates[own].orbit);
    }
    return arrival;
}
