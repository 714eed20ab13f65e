//! The reader and the generator, judged by tshark and by captures built byte by byte.

mod build;
mod containers;
mod generator;
mod tshark;
