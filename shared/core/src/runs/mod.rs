//! A run is a journal. A pure function of it says what comes next, and a driver that holds a lease does that and
//! appends the outcome. The run's page, the model's transcript and resuming are all views of the one journal.

mod approvals;
mod briefing;
mod budget;
mod built_in;
mod conclude;
mod driver;
mod external;
mod journal;
mod list;
mod opening;
mod origin;
mod prompt;
mod served;
mod start;
mod state;
mod step;
mod transcript;
mod triage;
mod turn;
mod verify;
mod view;

pub use approvals::Approval;
pub(crate) use journal::{Head, Journal};
pub use list::{RunFilter, RunPage, RunSummary};
pub use origin::Cause;
pub(crate) use origin::Origin;
pub use served::{ToolSpec, served_tools};
pub use start::{NewRun, Question};
pub(crate) use state::{Call, State};
pub use step::{CallStatus, Choice, Decision, Outcome, Skipped, Status, Verification};
pub(crate) use step::{Conclusion, Ending, Request, Step, Target};
pub use view::{CallView, Run, RunUsage, StepKind, StepView};
