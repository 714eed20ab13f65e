//! Places tables in as few stages as their dependencies and the stages' resources allow.

use super::resources::{Demand, Resource};
use good_lp::solvers::WithTimeLimit;
use good_lp::{Expression, ProblemVariables, Solution, SolverModel, Variable, microlp, variable};

/// A solver that runs out of time has proved nothing, and the greedy placement then stands.
const SOLVER_SECONDS: f64 = 10.0;

pub(super) struct Problem {
    demands: Vec<Demand>,
    /// For each table, the earlier ones that must be in earlier stages.
    after: Vec<Vec<usize>>,
    /// For each table, the length of the longest chain before it, and after it.
    before_it: Vec<u32>,
    after_it: Vec<u32>,
}

/// Each table's stage, from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Placement(pub Vec<u32>);

impl Placement {
    pub fn stages(&self) -> u32 {
        self.0.iter().max().map_or(1, |last| last + 1)
    }
}

/// The first resource of which a stage has less than `demand`.
pub(super) fn exceeded(demand: &Demand) -> Option<Resource> {
    Resource::ALL.into_iter().find(|&resource| demand[resource as usize] > resource.per_stage())
}

fn sum(a: &Demand, b: &Demand) -> Demand {
    std::array::from_fn(|resource| a[resource] + b[resource])
}

impl Problem {
    /// Each table must fit in an empty stage.
    pub fn new(demands: Vec<Demand>, after: Vec<Vec<usize>>) -> Self {
        let (mut before_it, mut after_it) = (vec![0; after.len()], vec![0; after.len()]);
        for (table, earlier) in after.iter().enumerate() {
            before_it[table] = earlier.iter().map(|&it| before_it[it] + 1).max().unwrap_or(0);
        }
        for (table, earlier) in after.iter().enumerate().rev() {
            earlier
                .iter()
                .for_each(|&it| after_it[it] = u32::max(after_it[it], after_it[table] + 1));
        }
        Self { demands, after, before_it, after_it }
    }

    fn tables(&self) -> std::ops::Range<usize> {
        0..self.demands.len()
    }

    /// The last table of the longest chain, and that chain's length.
    pub fn longest_chain(&self) -> Option<(usize, u32)> {
        self.tables().map(|table| (table, self.before_it[table] + 1)).max_by_key(|chain| chain.1)
    }

    /// The resource that needs the most stages, and how many. A table with a chain before or after
    /// it cannot use the stages at that end.
    pub fn scarcest(&self) -> (Resource, u32) {
        let depth = self.longest_chain().map_or(0, |chain| chain.1);
        let stages_for = |resource: Resource, before: u32, after: u32| {
            let inner = self
                .tables()
                .filter(|&it| self.before_it[it] >= before && self.after_it[it] >= after);
            let total: u32 = inner.map(|table| self.demands[table][resource as usize]).sum();
            // What fits in one stage is held up by its chain alone.
            match total.div_ceil(resource.per_stage()) {
                ..=1 => 0,
                stages => before + stages + after,
            }
        };
        let ends =
            || (0..depth).flat_map(|before| (0..depth - before).map(move |after| (before, after)));
        let needs = |it| {
            (it, ends().map(|(before, after)| stages_for(it, before, after)).max().unwrap_or(0))
        };
        Resource::ALL
            .map(needs)
            .into_iter()
            .rev()
            .max_by_key(|need| need.1)
            .expect("there are resources")
    }

    /// Fills one stage after another, taking first the tables with the longest chains after them.
    pub fn greedy(&self) -> Placement {
        let mut waiting: Vec<usize> = self.tables().collect();
        waiting
            .sort_by_key(|&table| std::cmp::Reverse((self.after_it[table], self.demands[table])));
        let mut stages = vec![u32::MAX; waiting.len()];
        for stage in 0..stages.len() as u32 {
            let mut used = Demand::default();
            waiting.retain(|&table| {
                let more = sum(&used, &self.demands[table]);
                let is_ready = self.after[table].iter().all(|&earlier| stages[earlier] < stage);
                if is_ready && exceeded(&more).is_none() {
                    (used, stages[table]) = (more, stage);
                }
                stages[table] != stage
            });
        }
        Placement(stages)
    }

    /// The fewest stages. The integer program is solved only where the greedy placement is above
    /// both bounds, and only for placements of at most `limit` stages.
    pub fn best(&self, limit: u32) -> Placement {
        let greedy = self.greedy();
        let least = self.longest_chain().map_or(0, |chain| chain.1).max(self.scarcest().1);
        let most = limit.min(greedy.stages() - 1);
        let solved = (least <= most).then(|| self.solve(least, most)).flatten();
        solved.filter(|placement| self.admits(placement)).unwrap_or(greedy)
    }

    /// Minimises the stages, with a binary variable for each table and each stage that it may be in.
    fn solve(&self, least: u32, most: u32) -> Option<Placement> {
        let mut variables = ProblemVariables::new();
        let stages = variables.add(variable().integer().min(least).max(most));
        let mut choices_of = |table: usize| -> Vec<(u32, Variable)> {
            let range = self.before_it[table]..most - self.after_it[table];
            range.map(|stage| (stage, variables.add(variable().binary()))).collect()
        };
        let choices: Vec<_> = self.tables().map(&mut choices_of).collect();
        let is_in = |table: usize, range: std::ops::RangeInclusive<u32>| -> Expression {
            choices[table].iter().filter(|it| range.contains(&it.0)).map(|it| it.1).sum()
        };
        let mut model = variables.minimise(stages).using(microlp).with_time_limit(SOLVER_SECONDS);
        for table in self.tables() {
            model.add_constraint(is_in(table, 0..=most).eq(1));
            let stage: Expression =
                choices[table].iter().map(|&(stage, is_it)| f64::from(stage) * is_it).sum();
            model.add_constraint((stage + self.after_it[table] + 1).leq(stages));
            for (&earlier, &(stage, _)) in self.after[table]
                .iter()
                .flat_map(|it| choices[table].iter().map(move |choice| (it, choice)))
            {
                model.add_constraint(
                    (is_in(table, 0..=stage) + is_in(earlier, stage..=most)).leq(1),
                );
            }
        }
        for (stage, resource) in (0..most).flat_map(|stage| Resource::ALL.map(|it| (stage, it))) {
            let users = self.tables().filter(|&table| self.demands[table][resource as usize] > 0);
            let used: Expression = users
                .map(|it| f64::from(self.demands[it][resource as usize]) * is_in(it, stage..=stage))
                .sum();
            model.add_constraint(used.leq(resource.per_stage()));
        }
        let solution = model.solve().ok()?;
        let chosen = |choices: &Vec<(u32, Variable)>| {
            choices.iter().find(|choice| solution.value(choice.1) > 0.5).map(|choice| choice.0)
        };
        choices.iter().map(chosen).collect::<Option<_>>().map(Placement)
    }

    /// Checks a placement in integers, since the solver works in floating point.
    fn admits(&self, placement: &Placement) -> bool {
        let mut used = vec![Demand::default(); placement.stages() as usize];
        for (demand, &stage) in self.demands.iter().zip(&placement.0) {
            used[stage as usize] = sum(&used[stage as usize], demand);
        }
        let is_in_order = |table: usize| {
            self.after[table].iter().all(|&earlier| placement.0[earlier] < placement.0[table])
        };
        self.tables().all(is_in_order) && used.iter().all(|used| exceeded(used).is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};

    fn register(blocks: u32) -> Demand {
        Resource::ALL.map(|resource| if resource == Resource::Blocks { blocks } else { 1 })
    }

    #[test]
    fn the_integer_program_saves_a_stage_that_greedy_filling_wastes() {
        let problem = Problem::new([20, 20, 14, 14, 14, 14].map(register).into(), vec![vec![]; 6]);
        assert_eq!((problem.greedy().stages(), problem.best(12).stages()), (3, 2));
    }

    #[test]
    fn no_placement_has_fewer_stages_than_the_best() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
        for _ in 0..60 {
            let demands = (0..6).map(|_| register(rng.random_range(2..34))).collect();
            let after =
                (0..6).map(|n| (0..n).filter(|_| rng.random_bool(0.15)).collect()).collect();
            let problem = Problem::new(demands, after);
            let best = problem.best(12);
            assert!(problem.admits(&best));
            let fewer = best.stages() - 1;
            let nth =
                |n: u32| Placement((0..6).map(|table| n / fewer.pow(table) % fewer).collect());
            assert!(!(0..fewer.pow(6)).any(|n| problem.admits(&nth(n))));
        }
    }
}
