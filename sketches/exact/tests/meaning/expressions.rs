//! Random expressions, through the checker's widths, folding and tests of presence, against a plain
//! evaluation of what was written.

use std::time::Duration;

use flowgauge_packets::{Batch, Field};
use flowgauge_testkit::fuzz_rounds;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

const PACKETS: usize = 12;
/// Each is present or missing apart from the others.
const FIELDS: [Field; 4] = [Field::IpTtl, Field::TcpDstPort, Field::VlanId, Field::MplsExp];

/// An expression's text, and its value for each packet that has one.
struct Number(String, Vec<Option<i128>>);
struct Condition(String, Vec<bool>);

struct Writer {
    random: Pcg64Mcg,
    /// By field, then by packet.
    values: Vec<Vec<Option<i128>>>,
}

type Operator<T> = (&'static str, fn(i128, i128) -> T);

impl Writer {
    fn new(seed: u64) -> Self {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let mut value = |field: Field| {
            let most = (1 << field.bits()) - 1;
            *[None, Some(0), Some(1), Some(most), Some(random.random_range(0..most))]
                .choose(&mut random)
                .unwrap()
        };
        let values = FIELDS.map(|field| (0..PACKETS).map(|_| value(field)).collect()).to_vec();
        Self { random, values }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    fn number(&mut self, depth: u32) -> Number {
        match self.random.random_range(if depth == 0 { 0..3 } else { 0..12 }) {
            0 => {
                let number = self.pick(&[0, 1, 2, 7, 255, 256, -1, -128]);
                Number(format!("({number})"), vec![Some(number); PACKETS])
            }
            1 | 2 => {
                let place = self.random.random_range(0..FIELDS.len());
                Number(FIELDS[place].to_string(), self.values[place].clone())
            }
            3 | 4 => {
                let (test, a, b) =
                    (self.condition(depth - 1), self.number(depth - 1), self.number(depth - 1));
                let values = (0..PACKETS).map(|at| if test.1[at] { a.1[at] } else { b.1[at] });
                Number(format!("(if {} then {} else {})", test.0, a.0, b.0), values.collect())
            }
            5..=7 => self.unary(depth),
            _ => self.binary(depth),
        }
    }

    fn unary(&mut self, depth: u32) -> Number {
        let (form, apply) = self.pick::<(&str, fn(i128) -> i128)>(&[
            ("u8(_)", |x| (x as u8).into()),
            ("i8(_)", |x| (x as i8).into()),
            ("abs(_)", i128::abs),
            ("(-_)", |x| -x),
            ("(_ << 3)", |x| x * 8),
            ("(_ * -3)", |x| x * -3),
            ("(4 * _)", |x| x * 4),
            ("div(_, 4)", |x| x.div_euclid(4)),
            ("div(_, 10)", |x| x.div_euclid(10)),
            ("(_ % 8)", |x| x.rem_euclid(8)),
            ("(_ % 5)", |x| x.rem_euclid(5)),
        ]);
        let Number(text, values) = self.number(depth - 1);
        Number(form.replace('_', &text), values.into_iter().map(|value| value.map(apply)).collect())
    }

    fn binary(&mut self, depth: u32) -> Number {
        let (mark, apply) = self.pick::<Operator<i128>>(&[
            ("+", |a, b| a + b),
            ("-", |a, b| a - b),
            ("&", |a, b| a & b),
            ("|", |a, b| a | b),
            ("^", |a, b| a ^ b),
            ("min", i128::min),
            ("max", i128::max),
        ]);
        let (Number(a, left), Number(b, right)) = (self.number(depth - 1), self.number(depth - 1));
        let text =
            if mark.len() == 1 { format!("({a} {mark} {b})") } else { format!("{mark}({a}, {b})") };
        Number(text, left.into_iter().zip(right).map(|(a, b)| Some(apply(a?, b?))).collect())
    }

    fn condition(&mut self, depth: u32) -> Condition {
        let Number(a, left) = self.number(depth);
        let holds = |test: &dyn Fn(i128) -> bool| {
            left.iter().map(|value| value.is_some_and(test)).collect()
        };
        match self.random.random_range(if depth == 0 { 0..5 } else { 0..8 }) {
            0 => Condition(format!("has({a})"), holds(&|_| true)),
            1 => Condition(format!("{a} in {{0, 2..7}}"), holds(&|x| matches!(x, 0 | 2..=7))),
            2 => Condition(format!("{a} not in {{0, 1}}"), holds(&|x| !matches!(x, 0 | 1))),
            3 | 4 => {
                let (mark, test) = self.pick::<Operator<bool>>(&[
                    ("<", |a, b| a < b),
                    (">=", |a, b| a >= b),
                    ("<=", |a, b| a <= b),
                ]);
                let Number(b, right) = self.number(depth);
                let truths =
                    left.iter().zip(right).map(|(a, b)| a.zip(b).is_some_and(|(a, b)| test(a, b)));
                Condition(format!("{a} {mark} {b}"), truths.collect())
            }
            _ => {
                let (x, y) = (self.condition(depth - 1), self.condition(depth - 1));
                let pairs = x.1.iter().zip(&y.1);
                match self.random.random() {
                    true => Condition(
                        format!("({} && !{})", x.0, y.0),
                        pairs.map(|(&x, &y)| x && !y).collect(),
                    ),
                    false => Condition(
                        format!("({} || {})", x.0, y.0),
                        pairs.map(|(&x, &y)| x || y).collect(),
                    ),
                }
            }
        }
    }

    /// The packets, numbered by `frame.len`.
    fn batch(&self, fields: &[Field]) -> Batch {
        let mut batch = Batch::new(fields, Duration::ZERO);
        for packet in 0..PACKETS {
            let columns = FIELDS.into_iter().zip(&self.values);
            let present =
                columns.filter_map(|(field, values)| Some((field, values[packet]? as u128)));
            batch.push_values(
                &present.chain([(Field::FrameLen, packet as u128)]).collect::<Vec<_>>(),
            );
        }
        batch
    }
}

#[test]
fn an_expression_means_what_it_says_as_a_key_and_in_a_function() {
    for seed in 0..fuzz_rounds(300) {
        let mut writer = Writer::new(seed as u64);
        let (Condition(test, passes), Number(value, values)) =
            (writer.condition(2), writer.number(3));
        let kept = (0..PACKETS).filter(|&packet| passes[packet]);
        let expected: Vec<_> =
            kept.filter_map(|at| Some(format!("0: {at} {}", values[at]?))).collect();
        for pipeline in [
            format!("filter({test}) |> select(frame.len, x = {value})"),
            format!(
                "groupby(frame.len) {{ state x: i64 = 0; state set = false;
                   if {test} {{ x += {value}; set = has({value}); }}
                 }} |> filter(set) |> select(frame.len, x)"
            ),
        ] {
            let program = crate::program(&format!("query q = packets |> {pipeline};"));
            assert_eq!(
                crate::rows(&program, [writer.batch(&program.fields())]),
                expected,
                "{pipeline}"
            );
        }
    }
}
