// From sums of 2F to the ranked statistics. The including file binds `scorer`.

struct Scorer {
    detector_shares: vec4f,
    // ln of the prior weight of a line in each detector.
    line_weights: vec4f,
    // What each toplist ranks by, as `value_of` numbers them.
    statistics: vec4u,
    segment_share: f32,
    count_threshold: f32,
    gaussian_weight: f32,
    transient_weight: f32,
    exact_sum: u32,
    lists: u32,
    bands: u32,
}

const LN_2 = 0.69314718056;
const LOG10_E = 0.43429448190;

fn largest(values: vec4f) -> f32 {
    return max(max(values.x, values.y), max(values.z, values.w));
}

// log10 of B_S/GL (Keitel et al. 2014, PRD 89, 064023, eqs. 36 and 55), and of B_S/GLtL and
// B_tS/GLtL (Keitel 2016, PRD 93, 084024).
fn bayes_factors(sum: f32, peak: f32, detector_sums: vec4f, detector_peaks: vec4f) -> vec3f {
    let lines = 0.5 * detector_sums + scorer.line_weights;
    let transient_lines = 0.5 * detector_peaks + scorer.transient_weight + scorer.line_weights;
    var noise = max(scorer.gaussian_weight, largest(lines));
    if scorer.exact_sum != 0 {
        let shares = exp(max(lines - noise, vec4f(-80.0)));
        noise += log(exp(max(scorer.gaussian_weight - noise, -80.0)) + dot(shares, vec4f(1.0)));
    }
    let any_noise = max(scorer.gaussian_weight, largest(max(lines, transient_lines)) - LN_2);
    let signal = 0.5 * sum;
    return vec3f(signal - noise, signal - any_noise, 0.5 * peak + scorer.transient_weight - any_noise) * LOG10_E;
}

fn value_of(statistic: u32, two_f: f32, number_count: u32, bayes: vec3f) -> f32 {
    switch statistic {
        case 0u: { return two_f; }
        case 1u: { return f32(number_count); }
        case 2u: { return bayes.x; }
        case 3u: { return bayes.y; }
        default: { return bayes.z; }
    }
}
