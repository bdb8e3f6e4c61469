package keeper

// A Facility is something that procwit would use if the system offers it.
type Facility struct {
	Name    string `json:"name"`
	Present bool   `json:"present"`
	Detail  string `json:"detail"`
	// Remedy says how to get it, if it is missing.
	Remedy string `json:"remedy,omitempty"`
}
