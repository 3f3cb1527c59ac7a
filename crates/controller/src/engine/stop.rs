//! Why a step of a reconcile could not finish.

use quorate_api::{Notice, Problem};

use crate::ports::kubernetes::ApiError;

pub enum Stop {
    /// The reconcile fails, and is tried again.
    Api(ApiError),
    Rejected(Rejection),
}

/// Why the resource's own spec is not in force.
#[derive(Default)]
pub struct Rejection {
    /// What the user must correct.
    pub problems: Vec<Problem>,
    /// Why the spec cannot be validated now.
    pub unvalidated: Option<Notice>,
}

impl Rejection {
    pub fn is_empty(&self) -> bool {
        self.problems.is_empty() && self.unvalidated.is_none()
    }
}

impl Stop {
    pub fn unvalidated(why: Notice) -> Self {
        Self::Rejected(Rejection { problems: Vec::new(), unvalidated: Some(why) })
    }

    /// Lets the caller go on after a rejection.
    pub fn into_rejection(self) -> Result<Rejection, ApiError> {
        match self {
            Self::Api(error) => Err(error),
            Self::Rejected(rejection) => Ok(rejection),
        }
    }
}

impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}

impl From<Vec<Problem>> for Stop {
    fn from(problems: Vec<Problem>) -> Self {
        Self::Rejected(Rejection { problems, unvalidated: None })
    }
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        vec![problem].into()
    }
}
