//! Numbers as C's `printf` writes them.

/// `value` as `%.<digits>g`.
pub fn general(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    let Some((mantissa, Ok(exponent))) = scientific
        .split_once('e')
        .map(|(mantissa, exponent)| (mantissa, exponent.parse::<i32>()))
    else {
        return scientific.to_lowercase();
    };
    if (-4..digits as i32).contains(&exponent) {
        // The same digits with the point moved, which spares a second rounding.
        let (sign, figures) = mantissa.split_at(usize::from(value.is_sign_negative()));
        let mut plain =
            "0".repeat(exponent.min(0).unsigned_abs() as usize) + &figures.replace('.', "");
        plain.insert(exponent.max(0) as usize + 1, '.');
        sign.to_owned() + without_trailing_zeros(&plain)
    } else {
        format!("{}e{exponent:+03}", without_trailing_zeros(mantissa))
    }
}

/// Appends `value` as `%.6f`. Result files hold millions of these, and `format!` takes ten times as long.
pub fn push_fixed(line: &mut String, value: f32) {
    // Exact: 24 bits times 14 significant ones fit an `f64`.
    let millionths = (f64::from(value.abs()) * 1e6).round_ties_even();
    if millionths >= 1e18 || millionths.is_nan() {
        return line.push_str(&format!("{value:.6}"));
    }
    if value.is_sign_negative() {
        line.push('-');
    }
    let (millionths, mut digits) = (millionths as u64, itoa::Buffer::new());
    line.push_str(digits.format(millionths / 1_000_000));
    line.push('.');
    line.push_str(&digits.format(1_000_000 + millionths % 1_000_000)[1..]);
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') {
        number.trim_end_matches('0').trim_end_matches('.')
    } else {
        number
    }
}

#[cfg(test)]
mod tests {
    use super::{general, push_fixed};

    #[test]
    fn fixed_point_agrees_with_the_standard_library() {
        let ties = [0.5f32.powi(7), 3.0 * 0.5f32.powi(7), -0.0];
        for value in (0..=u32::MAX)
            .step_by(65_521)
            .map(f32::from_bits)
            .chain(ties)
        {
            let mut line = String::new();
            push_fixed(&mut line, value);
            assert_eq!(line, format!("{value:.6}"));
        }
    }

    #[test]
    fn agrees_with_c() {
        for (value, digits, text) in [
            (0.0, 13, "0"),
            (100.0, 16, "100"),
            (-0.00695, 13, "-0.00695"),
            (-7.0, 1, "-7"),
            (100.00069, 16, "100.00069"),
            (0.1 + 0.2, 17, "0.30000000000000004"),
            (-13e-12 / 9.0, 13, "-1.444444444444e-12"),
            (1e-4, 6, "0.0001"),
            (9.9999996e-5, 6, "0.0001"),
            (1e-5, 6, "1e-05"),
            (999999.5, 6, "1e+06"),
            (120000.0, 6, "120000"),
            (0.125, 2, "0.12"),
            (1e-300, 13, "1e-300"),
            (f64::NEG_INFINITY, 6, "-inf"),
        ] {
            assert_eq!(general(value, digits), text);
        }
    }
}
