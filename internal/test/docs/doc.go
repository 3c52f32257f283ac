// Package docs keeps the manual true. Its tests write the reference sections from the code, and run the examples.
// `make docs` rewrites the sections that are out of date.
//
// A code block's language says how it is tested:
//
//   - yaml and json must compile as a recipe or a part of one, as a site's catalog, or as the chart's values.
//     For the page's later commands, a whole recipe is saved as NAME.yaml, and any block whose first line is
//     "# FILE.yaml" under that name.
//   - sh has its seatrial commands run, in a scratch folder and with no cluster. Each must exit with 0, or as a
//     comment "# exits N" says, or get as far as looking for a cluster. No other program is run.
//   - console is the same with "$ " before each command. The output below one is compared; "..." skips lines.
//   - go must parse, and text is a drawing.
//
// Any other block fails, unless the line `<!-- unchecked: REASON -->` stands before it.
package docs
