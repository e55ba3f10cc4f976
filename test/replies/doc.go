// Package replies tests requests and their replies from outside, through the built binary.
package replies
