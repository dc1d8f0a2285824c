package protoapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/protoutil"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/ctrldev/ctrldev/internal/generate/protocrd"
	"github.com/ctrldev/ctrldev/internal/proc"
)

// newRequest is what protoc would send to a plugin, for the code of some of the files.
func newRequest(files, wanted protoFiles) *pluginpb.CodeGeneratorRequest {
	request := &pluginpb.CodeGeneratorRequest{}
	parameters := []string{"paths=source_relative"}
	for _, file := range files {
		descriptor := proto.CloneOf(protoutil.ProtoFromFileDescriptor(file.FileDescriptor))
		dropMarkers(descriptor.GetSourceCodeInfo())
		// The code embeds the descriptor with the lengths of its strings. Renaming
		// the module by search and replace would corrupt one that has the import path.
		if descriptor.Options != nil {
			descriptor.Options.GoPackage = nil
		}
		parameters = append(parameters, fmt.Sprintf("M%s=%s;%s", file.Path(), file.importPath, file.packageName))
		request.ProtoFile = append(request.ProtoFile, descriptor)
	}
	for _, file := range wanted {
		request.FileToGenerate = append(request.FileToGenerate, file.Path())
	}
	request.Parameter = new(strings.Join(parameters, ","))
	return request
}

// dropMarkers keeps markers out of the Go code, so that changing one compiles nothing.
func dropMarkers(info *descriptorpb.SourceCodeInfo) {
	for _, location := range info.GetLocation() {
		location.LeadingComments = new(protocrd.WithoutMarkers(location.GetLeadingComments()))
		location.TrailingComments = new(protocrd.WithoutMarkers(location.GetTrailingComments()))
		for i, paragraph := range location.LeadingDetachedComments {
			location.LeadingDetachedComments[i] = protocrd.WithoutMarkers(paragraph)
		}
		location.LeadingDetachedComments = slices.DeleteFunc(location.LeadingDetachedComments, func(paragraph string) bool { return paragraph == "" })
	}
}

// runPlugin returns the code of each file that was asked for, by the file's name.
func runPlugin(ctx context.Context, program string, request *pluginpb.CodeGeneratorRequest) (map[string]string, error) {
	input, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	if err != nil {
		return nil, err
	}
	cmd := proc.Command(ctx, program)
	cmd.Stdin = bytes.NewReader(input)
	output, err := proc.Output(cmd)
	if err != nil {
		return nil, err
	}
	var response pluginpb.CodeGeneratorResponse
	if err = proto.Unmarshal(output, &response); err == nil && response.Error != nil {
		err = errors.New(response.GetError())
	}
	if err != nil {
		return nil, fmt.Errorf("protoc-gen-go: %w", err)
	}
	code := map[string]string{}
	for _, file := range response.GetFile() {
		code[strings.TrimSuffix(file.GetName(), messagesSuffix)+".proto"] = file.GetContent()
	}
	return code, nil
}
