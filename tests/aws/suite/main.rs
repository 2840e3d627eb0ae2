//! What only the AWS home can get wrong, tested on the stacks that run.py deploys to the emulator.

mod access;
mod aws_events;
mod emulator;
mod ports;
mod proxy;
mod stored;
mod workers;
