package authority

import (
	"os"
	"slices"
	"testing"
)

func TestAZeroPermitPermitsNothing(t *testing.T) {
	w := newWorld(t)
	for _, permit := range []*Permit{nil, {}} {
		w.refused(OutsidePermit, errorOf(permit.Program("/bin/sh")))
		w.refused(OutsidePermit, errorOf(permit.CheckRead(w.project)))
		w.refused(OutsidePermit, errorOf(permit.CheckWrite(w.project)))
		if permit.Readable() != nil || permit.Grant() != "" || permit.Scope().Unconfined {
			t.Errorf("%#v permits something", permit)
		}
	}
}

func TestTheFileThatWasCheckedIsTheFileThatRuns(t *testing.T) {
	w := newWorld(t)
	good, other := w.write("bin/good", "#!/bin/sh\n"), w.write("bin/other", "#!/bin/sh\n")
	link := w.link("tool", good)
	permit := w.permitted(w.open().Authorize(w.run(Scope{Executables: []string{link}})))
	program, err := permit.Program(link)
	goodInfo, _ := os.Stat(good)
	otherInfo, _ := os.Stat(other)
	if err != nil || program.Path != good || !program.Same(goodInfo) || program.Same(otherInfo) {
		t.Fatalf("got %v, %v", program, err)
	}

	w.link("tool", other)
	w.refused(ProgramChanged, errorOf(permit.Program(link)))
	w.link("tool", good)
	w.must(os.Rename(other, good))
	w.refused(ProgramChanged, errorOf(permit.Program(link)))
	w.refused(ProgramChanged, errorOf(permit.Program(good)))
}

func TestLaterProgramsStayBeneathTheCeiling(t *testing.T) {
	w := newWorld(t)
	w.write(systemPolicyFile, "ceiling: {executables: [$DIR/bin]}")
	permit := w.permitted(w.open().Authorize(w.run(Scope{})))
	w.must(errorOf(permit.Program(w.write("bin/later", "#!/bin/sh\n"))))
	w.refused(OutsideCeiling, errorOf(permit.Program(w.link("bin/out", w.write("binary", "#!/bin/sh\n")))))
}

func TestCredentialStoresOpenOnlyByName(t *testing.T) {
	w := newWorld(t)
	key, hosts := w.write("home/.ssh/id_ed25519", ""), w.write("home/.ssh/known_hosts", "")
	cloud := w.write("dotfiles/aws/credentials", "")
	w.link("home/.aws", w.path("dotfiles/aws"))
	w.link("home/.netrc", os.DevNull)
	t.Setenv("XDG_CONFIG_HOME", w.mkdir("config"))
	token := w.write("config/gh/hosts.yml", "")
	secrets := []string{key, hosts, cloud, token, w.path(storeFile), accountHome() + "/.gnupg/key"}

	for _, c := range []struct{ allow, readable []string }{
		{},
		{allow: []string{"read=/", "read=~", "write=~"}},
		{allow: []string{"read=~/.ssh"}, readable: []string{key, hosts}},
		{allow: []string{"read=" + hosts}, readable: []string{hosts}},
		{allow: []string{"write=~/.aws"}, readable: []string{cloud}},
	} {
		a := w.open(c.allow...)
		permit := w.permitted(a.Authorize(w.run(Scope{Read: []string{w.project}})))
		w.must(errorOf(permit.CheckRead(w.path("home/notes.txt"))))
		w.must(errorOf(permit.CheckRead(os.DevNull)))
		for _, path := range secrets {
			path, _ = Canonical(path)
			want := slices.Contains(c.readable, path)
			_, checkErr := permit.CheckRead(path)
			_, requestErr := a.Authorize(w.run(Scope{Read: []string{path}}))
			if (checkErr == nil) != want || (requestErr == nil) != want || within(permit.Hidden(), path) == want {
				t.Errorf("with %v, %s: check: %v; request: %v; hidden: %v", c.allow, path, checkErr, requestErr, permit.Hidden())
			}
		}
	}
}

func TestAProjectGrantOpensAStoreToAScenarioThatCannotAsk(t *testing.T) {
	w := newWorld(t)
	key := w.write("home/.ssh/id_ed25519", "")
	a := w.open()
	w.grant(a, 0, "read=~/.ssh")
	w.grant(a, 0, "network=external")
	w.must(errorOf(w.permitted(a.Authorize(w.run(Scope{}))).CheckRead(key)))
	// The two grants must not add up to a run that can send the key away.
	w.refused(OutsidePermit, errorOf(w.permitted(a.Authorize(w.run(Scope{Network: External}))).CheckRead(key)))
}

func TestOwnFoldersAreNeverWritable(t *testing.T) {
	w := newWorld(t)
	for _, allow := range []string{"write=" + StateDir(), "write=" + w.path(userPolicyFile), "read=" + RuntimeDir()} {
		w.refused(OutsideCeiling, errorOf(w.open(allow).Authorize(w.run(Scope{}))))
		w.refused(OutsideCeiling, errorOf(w.open().Grant(w.project, w.extras(allow), 0)))
	}
	permit := w.permitted(w.open("write=~", "read="+StateDir()).Authorize(w.run(Scope{})))
	w.refused(OutsideCeiling, errorOf(permit.CheckWrite(w.path(storeFile))))
	if !within(permit.Hidden(), w.path(storeFile)) {
		t.Errorf("the store is exposed below a writable root: %v", permit.Hidden())
	}
}

func TestCeilingsNarrowWhatARunReads(t *testing.T) {
	w := newWorld(t)
	w.write(systemPolicyFile, "ceiling: {read: [$DIR/a, $DIR/b/inner, $DIR/c]}")
	w.write(userPolicyFile, "ceiling: {read: [$DIR/a/inner, $DIR/b, $DIR/d]}")
	permit := w.permitted(w.open().Authorize(w.run(Scope{})))
	if got, want := permit.Readable(), []string{w.path("a/inner"), w.path("b/inner")}; !slices.Equal(got, want) {
		t.Errorf("readable %v, want %v", got, want)
	}
	w.refused(OutsideCeiling, errorOf(permit.CheckRead(w.path("c"))))
}
