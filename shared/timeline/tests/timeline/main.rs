mod archive;
mod model;
mod read;
mod rig;
