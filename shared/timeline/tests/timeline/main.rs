mod archive;
mod model;
mod numbers;
mod read;
mod rig;
mod suspects;
