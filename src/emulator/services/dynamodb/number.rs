//! DynamoDB's decimal numbers: 38 significant digits, with no binary rounding.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

const MAX_DIGITS: u32 = 38;
const TOO_PRECISE: &str = "Attempting to store more than 38 significant digits in a Number";

/// `coefficient * 10^exponent`, with no trailing zero in the coefficient.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Number {
    coefficient: i128,
    exponent: i64,
}

impl Number {
    fn normalised(mut coefficient: i128, mut exponent: i64) -> Self {
        if coefficient == 0 {
            exponent = 0;
        }
        while coefficient != 0 && coefficient % 10 == 0 {
            coefficient /= 10;
            exponent += 1;
        }
        Self {
            coefficient,
            exponent,
        }
    }

    fn in_range(self) -> Result<Self, String> {
        let out_of_range = |flow: &str, size: &str| {
            format!(
                "Number {flow}. Attempting to store a number with magnitude {size} than supported range"
            )
        };
        match self.magnitude() {
            _ if self.digits() > MAX_DIGITS => Err(TOO_PRECISE.into()),
            127.. => Err(out_of_range("overflow", "larger")),
            ..-129 => Err(out_of_range("underflow", "smaller")),
            _ => Ok(self),
        }
    }

    pub fn digits(self) -> u32 {
        self.coefficient
            .unsigned_abs()
            .checked_ilog10()
            .map_or(1, |log| log + 1)
    }

    /// How many digits stand before the decimal point; negative for leading zeros after it.
    fn magnitude(self) -> i64 {
        i64::from(self.digits()) + self.exponent
    }

    /// Digits, of one length for all numbers, whose order as text is the numbers' order.
    pub fn sortable(self) -> String {
        let sign = self.coefficient.signum() as i64;
        let padded = self.coefficient * 10_i128.pow(MAX_DIGITS - self.digits());
        let rank = 500 + sign * (200 + self.magnitude());
        format!(
            "{rank:03}{:038}",
            padded.rem_euclid(10_i128.pow(MAX_DIGITS))
        )
    }

    pub fn negated(self) -> Self {
        Self {
            coefficient: -self.coefficient,
            ..self
        }
    }

    pub fn plus(self, other: Self) -> Result<Self, String> {
        if self.coefficient == 0 || other.coefficient == 0 {
            return Ok(if self.coefficient == 0 { other } else { self });
        }
        let exponent = self.exponent.min(other.exponent);
        let aligned = |number: Self| {
            let shift = u32::try_from(number.exponent - exponent).ok()?;
            number.coefficient.checked_mul(10_i128.checked_pow(shift)?)
        };
        let sum = aligned(self)
            .zip(aligned(other))
            .and_then(|(a, b)| a.checked_add(b));
        Self::normalised(sum.ok_or(TOO_PRECISE)?, exponent).in_range()
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self::normalised(value.into(), 0)
    }
}

impl TryFrom<String> for Number {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let malformed = || format!("The parameter cannot be converted to a numeric value: {text}");
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
        let exponent: i32 = exponent.parse().map_err(|_| malformed())?;
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = format!("{whole}{fraction}");
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(malformed());
        }
        let significant = digits.trim_end_matches('0');
        let coefficient: i128 = format!("0{significant}").parse().map_err(|_| TOO_PRECISE)?;
        let shift = whole.len() as i64 - significant.len() as i64;
        let number = Self::normalised(coefficient, i64::from(exponent) + shift).in_range()?;
        Ok(if mantissa.starts_with('-') {
            number.negated()
        } else {
            number
        })
    }
}

impl From<Number> for String {
    fn from(number: Number) -> Self {
        number.to_string()
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.coefficient < 0 { "-" } else { "" };
        let digits = self.coefficient.unsigned_abs().to_string();
        let zeros = |count: i64| "0".repeat(count.unsigned_abs() as usize);
        match self.magnitude() {
            _ if self.exponent >= 0 => write!(f, "{sign}{digits}{}", zeros(self.exponent)),
            leading @ ..=0 => write!(f, "{sign}0.{}{digits}", zeros(leading)),
            point => {
                let (whole, fraction) = digits.split_at(point as usize);
                write!(f, "{sign}{whole}.{fraction}")
            }
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sortable().cmp(&other.sortable())
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::Number;

    fn number(thousandths: i64) -> Number {
        Number::try_from(format!("{thousandths}E-3")).unwrap()
    }

    #[test]
    fn numbers_order_add_and_print_as_decimals_do() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let a = rng.i64(-99_999..99_999);
            let b = rng.i64(-999..999) * 10_i64.pow(rng.u32(0..9));
            assert_eq!(number(a).cmp(&number(b)), a.cmp(&b), "{a} and {b}");
            assert_eq!(number(a).plus(number(b)), Ok(number(a + b)));
            assert_eq!(number(b).to_string(), (b as f64 / 1000.0).to_string());
        }
    }
}
