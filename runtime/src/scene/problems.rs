//! What could not be applied to an object. It stays with the object until it is mended.

use super::{ObjectId, Objects};
use crate::Error;

/// The part of an object that a problem is with.
#[derive(PartialEq, Eq)]
pub(super) enum Subject {
    Component(String),
    Clip,
    Material,
    NestedScene,
}

pub(super) struct Problem {
    subject: Subject,
    error: Error,
    /// For a component, the data that its value still stems from.
    pub kept: Option<String>,
}

struct Problems(Vec<Problem>);

impl Objects {
    /// What a hot reload could not apply, such as component data that no longer fits its type, and why a
    /// material could not be set. Each object has kept what it had, and is listed until it is mended.
    pub fn errors(&self) -> impl Iterator<Item = Error> + use<> {
        let mut all = self.query::<&Problems>();
        let problems = all.iter().flat_map(|Problems(problems)| problems);
        Vec::from_iter(problems.map(|problem| problem.error.clone())).into_iter()
    }

    /// Notes a failure of the spawn or the revision that is under way.
    pub(super) fn fail(
        &mut self,
        id: ObjectId,
        subject: Subject,
        (error, file): (Error, Option<&str>),
        kept: Option<String>,
    ) {
        let error = file.into_iter().fold(error, Error::of_asset);
        self.spawning.failures.push(error.clone());
        self.add_problem(id, subject, error, kept);
    }

    pub(super) fn add_problem(
        &mut self,
        id: ObjectId,
        subject: Subject,
        error: Error,
        kept: Option<String>,
    ) {
        self.take_problem(id, &subject);
        let problem = Problem { subject, error, kept };
        match self.get_mut::<Problems>(id) {
            Some(Problems(problems)) => problems.push(problem),
            None => self.insert(id, Problems(vec![problem])),
        }
    }

    pub(super) fn take_problem(&mut self, id: ObjectId, subject: &Subject) -> Option<Problem> {
        let Problems(problems) = self.get_mut::<Problems>(id)?;
        let found = problems.iter().position(|problem| problem.subject == *subject)?;
        Some(problems.remove(found))
    }

    /// If a component's data does not fit, the data that its value still stems from.
    pub(super) fn kept_data(&self, id: ObjectId, name: &str) -> Option<Option<String>> {
        let problems = self.get::<Problems>(id)?;
        let is_wanted =
            |one: &&Problem| matches!(&one.subject, Subject::Component(own) if own == name);
        problems.0.iter().find(is_wanted).map(|problem| problem.kept.clone())
    }

    #[cfg(feature = "mesh-world")]
    pub(super) fn first_problem(&self, id: ObjectId) -> Option<Error> {
        Some(self.get::<Problems>(id)?.0.first()?.error.clone())
    }
}
