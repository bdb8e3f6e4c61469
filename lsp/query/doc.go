// Package query asks language servers about files on disk, and gives answers
// that are right or say that they are unconfirmed.
//
// [Run] takes a question in the user's terms, finds the servers and projects
// that it concerns, and puts it to them through an [Asker]. A [Pool] keeps those
// servers warm, each under the supervisor of package lsp. Before each answer it
// tells the server what has changed on disk, and waits until the server has caught up.
package query
