package testrun

import (
	"slices"
	"strings"
)

// goFlag is one flag for go test.
type goFlag struct {
	// name has no dashes, and no "test." before it.
	name, value string
	// words are the flag as it was given.
	words []string
}

// goFlags is a command line for go test, without the packages.
type goFlags struct {
	flags []goFlag
	// binaryArgs follow -args.
	binaryArgs []string
}

// The flags that go test passes on to a test binary, and the others that take a value.
const (
	binarySwitches = "artifacts benchmem failfast fullpath short v"
	binaryOptions  = "bench benchtime blockprofile blockprofilerate count coverprofile cpu cpuprofile fuzz fuzzminimizetime fuzztime " +
		"list memprofile memprofilerate mutexprofile mutexprofilefraction outputdir parallel run shuffle skip timeout trace"
	buildOptions = "asmflags buildmode compiler covermode coverpkg exec gccgoflags gcflags installsuffix ldflags mod modfile o " +
		"overlay p pgo pkgdir tags toolexec vet"
)

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

func parseGoFlags(words []string) goFlags {
	var parsed goFlags
	for i := 0; i < len(words); i++ {
		name, value, hasValue := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		flag := goFlag{name: strings.TrimPrefix(name, "test."), value: value, words: []string{words[i]}}
		switch {
		case !strings.HasPrefix(words[i], "-"):
			flag.name = ""
		case name == "args":
			parsed.binaryArgs = words[i+1:]
			return parsed
		case !hasValue && i+1 < len(words):
			// A test's own flag, such as -ginkgo.focus, has a value if what follows is no flag.
			if listed(binaryOptions, flag.name) || listed(buildOptions, flag.name) || strings.Contains(flag.name, ".") && !strings.HasPrefix(words[i+1], "-") {
				i++
				flag.value, flag.words = words[i], append(flag.words, words[i])
			}
		}
		parsed.flags = append(parsed.flags, flag)
	}
	return parsed
}

// with returns f followed by later, whose flags therefore win.
func (f goFlags) with(later goFlags) goFlags {
	return goFlags{slices.Concat(f.flags, later.flags), slices.Concat(f.binaryArgs, later.binaryArgs)}
}

func (f goFlags) without(names ...string) goFlags {
	f.flags = slices.DeleteFunc(slices.Clone(f.flags), func(flag goFlag) bool { return slices.Contains(names, flag.name) })
	return f
}

// has reports whether one of the flags is given, and not as false.
func (f goFlags) has(names ...string) bool {
	return slices.ContainsFunc(f.flags, func(flag goFlag) bool { return slices.Contains(names, flag.name) && flag.value != "false" })
}

// value returns the last value of a flag.
func (f goFlags) value(name string) (value string) {
	for _, flag := range f.flags {
		if flag.name == name {
			value = flag.value
		}
	}
	return value
}

func (f goFlags) tags() []string {
	return strings.FieldsFunc(f.value("tags"), func(r rune) bool { return r == ',' || r == ' ' })
}

// filters reports whether the flags can explain a package that runs no test.
func (f goFlags) filters() bool {
	all := f.with(parseGoFlags(f.binaryArgs))
	return all.has("run", "skip", "list", "short", "bench", "fuzz", "c", "n") || all.value("count") == "0" ||
		slices.ContainsFunc(all.flags, func(flag goFlag) bool {
			return strings.HasPrefix(flag.name, "ginkgo.") && (strings.Contains(flag.name, "focus") || strings.Contains(flag.name, "skip") || strings.Contains(flag.name, "filter"))
		})
}

// words returns the command line.
func (f goFlags) words() (words []string) {
	for _, flag := range f.flags {
		words = append(words, flag.words...)
	}
	if len(f.binaryArgs) > 0 {
		words = append(append(words, "-args"), f.binaryArgs...)
	}
	return words
}

// split returns the flags for `go test -c`, and those for the binary that it writes.
func (f goFlags) split() (build, binary []string) {
	for _, flag := range f.flags {
		switch {
		case listed(binaryOptions, flag.name) || listed(binarySwitches, flag.name) && flag.value != "":
			binary = append(binary, "-test."+flag.name+"="+flag.value)
		case listed(binarySwitches, flag.name):
			binary = append(binary, "-test."+flag.name)
		case flag.name == "" || strings.Contains(flag.name, "."):
			binary = append(binary, flag.words...)
		default:
			build = append(build, flag.words...)
		}
	}
	return build, append(binary, f.binaryArgs...)
}
