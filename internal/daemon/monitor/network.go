package monitor

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
)

// probeTimeout bounds one connection, or one response.
const probeTimeout = 10 * time.Second

// Port reports whether a TCP port of this machine is open or closed.
func Port(number int) (Target, error) {
	if number < 1 || number > 65535 {
		return nil, fault.New(fault.Usage, "%d is not a port", number).Cure("Give a number from 1 to 65535.")
	}
	return port(strconv.Itoa(number)), nil
}

type port string

func (p port) name() string         { return "port:" + string(p) }
func (port) scope() authority.Scope { return authority.Scope{Network: authority.Loopback} }

func (p port) look(_ context.Context, _ *authority.Permit, report func(sighting) error) error {
	for _, host := range []string{"127.0.0.1", "::1"} {
		if conn, err := net.DialTimeout("tcp", net.JoinHostPort(host, string(p)), probeTimeout); err == nil {
			_ = conn.Close()
			return report(sighting{kind: "open", state: true})
		}
	}
	return report(sighting{kind: "closed", state: true})
}

// URL reports the response to a GET whenever it differs from the last, and
// unreachable when there is none. A redirect is reported, not followed: it could
// lead beyond the permitted network.
func URL(address string) (Target, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return nil, fault.New(fault.Usage, "--url is not an http or https address").Cure("Give one such as http://localhost:8080/health.")
	}
	return page{parsed}, nil
}

type page struct{ url *url.URL }

// name leaves out the credentials and the query, which often holds one.
func (p page) name() string { return "url:" + p.url.Scheme + "://" + p.url.Host + p.url.Path }

func (p page) scope() authority.Scope {
	if address, _ := netip.ParseAddr(p.url.Hostname()); address.IsLoopback() || p.url.Hostname() == "localhost" {
		return authority.Scope{Network: authority.Loopback}
	}
	return authority.Scope{Network: authority.External}
}

func (p page) look(ctx context.Context, _ *authority.Permit, report func(sighting) error) error {
	seen, err := p.get(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil { // its text can hold a new local port each time, and would never count as a repeat
		seen = sighting{kind: "unreachable", state: true}
	}
	return report(seen)
}

func (p page) get(ctx context.Context) (sighting, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url.String(), nil)
	if err != nil {
		return sighting{}, err
	}
	client := http.Client{Timeout: probeTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return sighting{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxText))
	return sighting{kind: "response", state: true, Status: response.StatusCode, Text: strings.TrimSpace(response.Status + "\n" + string(body))}, err
}
