//! Builds and walks the terms and tests of register actions, folding what is known.

use flowgauge_pipeline::{Action, Comparison, Output, Term, Test};

/// A test that always or never holds.
pub(super) fn truth(holds: bool) -> Test {
    Term::Const(holds.into()).compare(Comparison::Eq, Term::Const(1))
}

/// The outcome of a test that [`truth`] made.
pub(super) fn known(test: &Test) -> Option<bool> {
    match test {
        Test::Compare(Comparison::Eq, Term::Const(left), Term::Const(right)) => Some(left == right),
        _ => None,
    }
}

pub(super) fn not(test: Test) -> Test {
    match (known(&test), test) {
        (Some(holds), _) => truth(!holds),
        (_, Test::Not(test)) => *test,
        (_, test) => Test::Not(Box::new(test)),
    }
}

pub(super) fn and(left: Test, right: Test) -> Test {
    match (known(&left), known(&right)) {
        (Some(false), _) | (_, Some(true)) => left,
        (Some(true), _) | (_, Some(false)) => right,
        _ => left.and(right),
    }
}

pub(super) fn or(left: Test, right: Test) -> Test {
    match (known(&left), known(&right)) {
        (Some(true), _) | (_, Some(false)) => left,
        (Some(false), _) | (_, Some(true)) => right,
        _ => left.or(right),
    }
}

pub(super) fn select(test: Test, then: Term, otherwise: Term) -> Term {
    match known(&test) {
        Some(true) => then,
        Some(false) => otherwise,
        None if then == otherwise => then,
        None => test.select(then, otherwise),
    }
}

/// Replaces parts of terms and tests, outermost first. A part for which a method gives `None` is
/// searched further.
pub(super) trait Replace {
    fn term_with(&mut self, _: &Term) -> Option<Term> {
        None
    }

    fn test_with(&mut self, _: &Test) -> Option<Test> {
        None
    }

    fn in_term(&mut self, term: &Term) -> Term {
        self.term_with(term).unwrap_or_else(|| match term {
            Term::Binary(op, left, right) => self.in_term(left).binary(*op, self.in_term(right)),
            Term::Select(test, then, otherwise) => {
                select(self.in_test(test), self.in_term(then), self.in_term(otherwise))
            }
            leaf => leaf.clone(),
        })
    }

    fn in_test(&mut self, test: &Test) -> Test {
        self.test_with(test).unwrap_or_else(|| match test {
            Test::Compare(comparison, left, right) => {
                self.in_term(left).compare(*comparison, self.in_term(right))
            }
            Test::Input(_) => test.clone(),
            Test::Not(test) => not(self.in_test(test)),
            Test::And(left, right) => and(self.in_test(left), self.in_test(right)),
            Test::Or(left, right) => or(self.in_test(left), self.in_test(right)),
        })
    }

    fn in_output(&mut self, output: &Output) -> Output {
        match output {
            Output::Nothing => Output::Nothing,
            Output::Number(term) => Output::Number(self.in_term(term)),
            Output::Flag(test) => Output::Flag(self.in_test(test)),
        }
    }

    fn in_action(&mut self, action: &Action) -> Action {
        Action {
            low: self.in_term(&action.low),
            high: action.high.as_ref().map(|high| self.in_term(high)),
            output: self.in_output(&action.output),
        }
    }
}

/// Replaces terms by a closure.
pub(super) struct Terms<F: FnMut(&Term) -> Option<Term>>(pub F);

/// Replaces tests by a closure.
pub(super) struct Tests<F: FnMut(&Test) -> Option<Test>>(pub F);

impl<F: FnMut(&Term) -> Option<Term>> Replace for Terms<F> {
    fn term_with(&mut self, term: &Term) -> Option<Term> {
        self.0(term)
    }
}

impl<F: FnMut(&Test) -> Option<Test>> Replace for Tests<F> {
    fn test_with(&mut self, test: &Test) -> Option<Test> {
        self.0(test)
    }
}

/// Where `item` is in `list`, after adding it if it is new.
pub(super) fn intern<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
