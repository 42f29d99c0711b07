// The delay in a binary, as `Kepler::emission` gives it, to about 1e-7 s for hundreds of light-seconds.
//
// Single precision finds the tabulated eccentric anomaly nearest to the true one. There Kepler's equation
// and the delay are exact products of integers plus small corrections, and a short series does the rest.

struct Orbit {
    // The mean anomaly at the epoch and its rate, in cycles of 128 bits, lowest word first.
    mean_anomaly: vec4u,
    rate: vec4u,
    // The delay per cos E and per sin E, in units of 2^(15 - `bits`) s, and e / 2 pi in units of 2^-17.
    whole: vec3i,
    // 0 for an isolated source.
    bits: u32,
    // What those leave, in the same units.
    rest: vec3f,
    // Added to every time, which keeps it after the epoch.
    lead: u32,
}

// The cosine and sine of a tabulated anomaly, in units of 2^-15.
struct Node {
    whole: vec2i,
    rest: vec2f,
}

const NODE_BITS = 12u;
const NODES = 1u << NODE_BITS;
const NODE_UNIT = 1.0 / 32768.0;

// Both anomalies are in cycles.
fn rough_anomaly(mean: f32, e: f32) -> f32 {
    var anomaly = abs(mean);
    for (var tries = 0u; tries < 24; tries++) {
        let at = turn(anomaly);
        let change = (abs(mean) - anomaly + e * at.y / (2.0 * PI)) / max(1.0 - e * at.x, 1e-7);
        anomaly = min(anomaly + change, min(0.5, abs(mean) + e / (2.0 * PI)));
        if abs(change) < 3e-5 {
            break;
        }
    }
    return anomaly * sign(mean);
}

fn emitted(arrival: Arrival, orbit: Orbit) -> Arrival {
    let factors = vec3f(orbit.whole) + orbit.rest;
    let e = factors.z * (2.0 * PI / 131072.0);
    let rate = (f32(orbit.rate.w) + f32(orbit.rate.z) * CYCLES_PER_UNIT) * CYCLES_PER_UNIT;
    let mean = wide_sum(orbit.mean_anomaly, wide_product(orbit.rate, arrival.seconds));
    let rough = cycles_of(mean.w) + rate * arrival.rest;
    let index = bitcast<u32>(i32(round(rough_anomaly(rough - round(rough), e) * f32(NODES)))) % NODES;
    let node = states.circle[index];
    let whole = vec2f(node.whole);
    let at = (whole + node.rest) * NODE_UNIT;

    let exact_excess = mean.w - (index << (32 - NODE_BITS)) + bitcast<u32>(orbit.whole.z * node.whole.y);
    let units = f32(mean.z) * CYCLES_PER_UNIT + orbit.rest.z * whole.y + factors.z * node.rest.y;
    let excess = 2.0 * PI * (cycles_of(exact_excess) + units * CYCLES_PER_UNIT + rate * arrival.rest);
    let slope = max(1.0 - e * at.x, 1e-7);
    var angle = excess / slope;
    for (var tries = 0u; tries < 2; tries++) {
        let curve = e * angle * (at.y + at.x * angle / 2.0);
        angle -= (angle * (slope + e * angle * (at.y / 2.0 + at.x * angle / 6.0)) - excess) / (slope + curve);
    }
    let change = times(at, vec2f(-0.5 * angle * angle, angle - angle * angle * angle / 6.0));

    let unit = bitcast<f32>((127 - orbit.bits) << 23);
    let exact = dot(orbit.whole.xy, node.whole);
    let seconds = (exact + (1 << (orbit.bits - 1))) >> orbit.bits;
    let correction = dot(orbit.rest.xy, whole) + dot(factors.xy, node.rest + change / NODE_UNIT);
    let now = at + change;
    let speed = dot(factors.xy, vec2f(-now.y, now.x)) * unit / NODE_UNIT;
    let doppler = 2.0 * PI * rate * speed / max(1.0 - e * now.x, 1e-7);

    var own = arrival;
    own.seconds += orbit.lead + bitcast<u32>(seconds);
    own.rest += (f32(exact - (seconds << orbit.bits)) + correction) * unit;
    own.doppler += doppler * (1.0 + arrival.doppler);
    return own;
}
