package messages

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/procwit/procwit/internal/fault"
)

const (
	// CapabilityVariable is the environment variable in which a child gets its capability.
	CapabilityVariable = "PROCWIT_CAPABILITY"
	// AnyChild makes a capability that binds to the first name that uses it.
	AnyChild = "*"

	capabilityLife = 30 * 24 * time.Hour
	bindingPrefix  = "bound-"
)

// A delegation is what a capability says.
type delegation struct {
	Supervisor Peer   `json:"supervisor"`
	Child      string `json:"child"`
	Nonce      string `json:"nonce"`
	Expires    int64  `json:"expires"`
}

// A keyring signs capabilities. It lives in a folder, so that they outlast a
// daemon that went idle.
type keyring struct {
	dir string
	mu  sync.Mutex
	key []byte
}

func (k *keyring) sign(text string) (string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.key == nil {
		key, err := k.remember("key", rand.Text()+rand.Text())
		if err != nil {
			return "", err
		}
		k.key = []byte(key)
		k.forgetOldBindings()
	}
	mac := hmac.New(sha256.New, k.key)
	mac.Write([]byte(text))
	return text + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)), nil
}

// remember returns the first value that was ever given for name. It needs k.mu.
func (k *keyring) remember(name, value string) (string, error) {
	path := filepath.Join(k.dir, name)
	first, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(first) == 0 {
		first = []byte(value)
		if err = os.MkdirAll(k.dir, 0o700); err == nil {
			err = renameio.WriteFile(path, first, 0o600, renameio.WithTempDir(k.dir))
		}
	}
	if err != nil {
		return "", fault.New(fault.System, "cannot keep capabilities: %w", err).Cure("Make %s a folder that you can write.", k.dir)
	}
	return string(first), nil
}

func (k *keyring) forgetOldBindings() {
	entries, _ := os.ReadDir(k.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), bindingPrefix) && time.Since(info.ModTime()) > capabilityLife {
			_ = os.Remove(filepath.Join(k.dir, entry.Name()))
		}
	}
}

func (k *keyring) issue(supervisor Peer, child string) (string, error) {
	encoded, err := json.Marshal(delegation{Supervisor: supervisor, Child: child, Nonce: rand.Text(), Expires: time.Now().Add(capabilityLife).Unix()})
	if err != nil {
		return "", err
	}
	return k.sign(base64.RawURLEncoding.EncodeToString(encoded))
}

func badCapability(why string) error {
	return refuse(fault.Permission, ReasonBadCapability, "Ask the supervisor to delegate again, or unset "+CapabilityVariable+".", "the capability %s", why)
}

func (k *keyring) verify(capability string) (*delegation, error) {
	text, _, _ := strings.Cut(capability, ".")
	signed, err := k.sign(text)
	if err != nil {
		return nil, err
	}
	var d delegation
	encoded, _ := base64.RawURLEncoding.DecodeString(text)
	if !hmac.Equal([]byte(signed), []byte(capability)) || json.Unmarshal(encoded, &d) != nil {
		return nil, badCapability("was not issued by this user's daemon")
	}
	if time.Now().Unix() >= d.Expires {
		return nil, badCapability("has expired")
	}
	return &d, nil
}

// bind returns the name that may use the delegation. If that is still open, it becomes name.
func (k *keyring) bind(d *delegation, name string) (string, error) {
	if d.Child != AnyChild {
		return d.Child, nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.remember(bindingPrefix+d.Nonce, name)
}
