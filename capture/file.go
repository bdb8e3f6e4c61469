package capture

// Change says what happened to a file.
type Change string

// The changes.
const (
	Created  Change = "created"
	Modified Change = "modified"
	Deleted  Change = "deleted"
)

// FileType is the kind of a folder entry.
type FileType string

// The file types.
const (
	TypeFile    FileType = "file"
	TypeDir     FileType = "dir"
	TypeSymlink FileType = "symlink"
	TypeFIFO    FileType = "fifo"
	TypeSocket  FileType = "socket"
	TypeDevice  FileType = "device"
)

// A FileChange is a difference in a watched folder since the last checkpoint.
type FileChange struct {
	// Path is relative to the workspace for a file inside it, else absolute.
	Path   Text       `json:"path"`
	Change Change     `json:"change"`
	Before *FileState `json:"before,omitempty"` // nil when created
	After  *FileState `json:"after,omitempty"`  // nil when deleted
}

// FileState is a file at one moment.
type FileState struct {
	Type   FileType `json:"type"`
	Mode   uint32   `json:"mode"` // permission, setuid, setgid and sticky bits, as chmod takes them
	Size   int64    `json:"size,omitempty"`
	SHA256 string   `json:"sha256,omitempty"`
	Target Text     `json:"target,omitempty"` // of a symlink
	// Content is kept for small text files that are not likely to hold secrets.
	Content *Text `json:"content,omitempty"`
}

// Kind implements [Event].
func (FileChange) Kind() string { return "file" }
