//! The `calculator` plugin.

mod budget;
mod significant_figures;
mod validation;

use agentos_sdk::{Error, Output, Result, data, tool};

use crate::budget::Budget;

/// Enough for 3000!, and still a fraction of a small model's window.
const MAX_ANSWER_CHARS: usize = 10_000;
const SHOWN_DIGITS: usize = 50;

#[data]
struct Calculation {
    result: String,
    truncated: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// Calculate exactly, with big numbers and units. Examples: 2^100, 15% of 80, sqrt(2), 5 ft to cm.
#[tool(read)]
fn eval(expression: String) -> Result<Output<Calculation>> {
    evaluate(&expression, &Budget::default()).map(render)
}

fn evaluate(expression: &str, budget: &Budget) -> Result<String> {
    validation::check(expression)?;
    // People and models alike end a sum with the sign that asks for its answer.
    let expression = expression.trim().trim_end_matches('=');
    let answer = calculate(expression, budget)?;
    let sets_precision = has_word(expression, "dp") || has_word(expression, "sf");
    if sets_precision || !significant_figures::are_lost(&answer) {
        return Ok(answer);
    }
    let precise = calculate(&format!("{expression} to 10 sf"), budget);
    budget.check()?;
    Ok(precise
        .map_or(answer, |precise| significant_figures::to_scientific(&precise).unwrap_or(precise)))
}

fn has_word(expression: &str, word: &str) -> bool {
    expression.split(|it: char| !it.is_alphabetic()).any(|it| it == word)
}

fn calculate(expression: &str, budget: &Budget) -> Result<String> {
    let answer =
        fend_core::evaluate_with_interrupt(expression, &mut fend_core::Context::new(), budget);
    budget.check()?;
    let cause = match &answer {
        Ok(answer) if answer.output_is_empty() => "there is nothing to calculate",
        Ok(answer) => return Ok(answer.get_main_result().to_owned()),
        Err(cause) => cause,
    };
    let hint = if has_word(expression, "in") {
        "`in` converts, as `to` does. For the unit write `inches`, as in 12 inches to cm."
    } else {
        "Give only numbers, units and functions, as in (3 + 4) * 2 or 70 kg to lb."
    };
    Err(Error::new(cause).hint(hint).with_code("invalid-arguments"))
}

fn render(answer: String) -> Output<Calculation> {
    let length = answer.chars().count();
    if length <= MAX_ANSWER_CHARS {
        let data = Calculation { result: answer.clone(), truncated: false, warnings: Vec::new() };
        return Output::new(answer, data);
    }
    let start: String = answer.chars().take(SHOWN_DIGITS).collect();
    let end: String = answer.chars().skip(length - SHOWN_DIGITS).collect();
    let result = format!("{start}…{end}");
    let warning = format!(
        "The answer has {length} characters, and its middle is left out. \
         Use floor and mod to get other digits."
    );
    let text = format!("{result}\n[{warning}]");
    Output::new(text, Calculation { result, truncated: true, warnings: vec![warning] })
}

agentos_sdk::plugin! { tools: [eval] }

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn eval(expression: String) -> Result<String> {
        super::eval(expression).map(|output| output.text)
    }

    #[test]
    fn numbers_and_units_are_exact() {
        for (expression, answer) in [
            ("2^100", "1267650600228229401496703205376"),
            ("2**10 =", "1024"),
            ("0.1 + 0.2", "0.3"),
            ("1,234 × 2", "2468"),
            ("15% of 80", "12"),
            ("5 ft to cm", "152.4 cm"),
            ("100 °C to °F", "212 °F"),
            ("sqrt(2)", "approx. 1.4142135624"),
        ] {
            assert_eq!(eval(expression.into()).as_deref(), Ok(answer));
        }
    }

    #[test]
    fn mistake_is_named() {
        for (expression, cause) in
            [("1/0", "division by zero"), ("1 kg to m", "cannot convert"), (" ", "nothing")]
        {
            let error = eval(expression.into()).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    fn ambiguous_notation_is_refused_rather_than_misread() {
        for expression in ["1,5 * 2", "1.234,567", "1,2345", "0,125", "10 // 3"] {
            assert_eq!(eval(expression.into()).unwrap_err().code(), "invalid-arguments");
        }
        assert_eq!(eval("1,234,567.5 + 1,000".into()).unwrap(), "1235567.5");
    }

    #[test]
    fn long_calculation_is_stopped() {
        let error = evaluate("99999999!", &Budget::new(Duration::from_millis(20))).unwrap_err();
        assert_eq!(error.code(), "timeout");
    }

    #[test]
    fn endless_recursion_and_deep_nesting_are_stopped() {
        for expression in ["(x: x x)(x: x x)".to_owned(), "(".repeat(101), "π".repeat(5000)] {
            assert_eq!(eval(expression).unwrap_err().code(), "limit");
        }
    }

    #[test]
    fn long_answer_keeps_its_ends_and_length() {
        let zeros = "0".repeat(49);
        let start = format!("1{zeros}…{zeros}7\n[The answer has 10001 characters");
        assert!(eval("10^10000 + 7".into()).unwrap().starts_with(&start));
    }

    #[test]
    fn small_answer_keeps_its_significant_figures() {
        for (expression, answer) in [
            ("6.626e-34 / 3", "approx. 2.208666667e-34"),
            ("1/3e12", "approx. 3.333333333e-13"),
            ("-1 m / 3e7", "approx. -3.333333333e-8 m"),
            ("1/3000 to 5 dp", "approx. 0.00033"),
        ] {
            assert_eq!(eval(expression.into()).as_deref(), Ok(answer));
        }
    }

    #[test]
    fn added_percentage_is_refused_with_both_spellings() {
        let error = eval("100 - 20%".into()).unwrap_err().to_string();
        assert!(error.contains("(100) * (1 - 20%)") && error.contains("100 - 20/100"), "{error}");
        for expression in ["80 + 15%", "2 * (80+7.5 %) =", "5 kg + 10% to g"] {
            assert_eq!(eval(expression.into()).unwrap_err().code(), "invalid-arguments");
        }
        for (expression, answer) in [
            ("(100) * (1 - 20%)", "80"),
            ("100 - 20/100", "99.8"),
            ("80 + 15% of 80", "92"),
            ("20% + 5%", "25%"),
            ("1 + 10 % 3", "2"),
        ] {
            assert_eq!(eval(expression.into()).as_deref(), Ok(answer));
        }
    }

    #[test]
    fn in_as_a_unit_is_pointed_to_inches() {
        for expression in ["12 in to cm", "5 ft to in"] {
            assert!(eval(expression.into()).unwrap_err().to_string().contains("`inches`"));
        }
    }
}
