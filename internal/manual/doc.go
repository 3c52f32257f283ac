// Package manual keeps the manual true. Its tests write the reference sections from the code, and run the examples.
// `make docs` rewrites the sections that are out of date.
package manual
