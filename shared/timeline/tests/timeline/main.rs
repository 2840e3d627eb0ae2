mod archive;
mod model;
mod read;
mod rig;
mod suspects;
