//! The catalog, triggers, runs, the gate and jobs.
