package provider

import (
	"context"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// The framework's own struct conversion compiles a regular expression for every field, every time.
// In a plan with hundreds of data sources that shows, so their models are converted here.

// fieldsOf returns the fields of a model by attribute name. All must be framework values.
func fieldsOf[M any](model *M) map[string]reflect.Value {
	value, fields := reflect.ValueOf(model).Elem(), map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(value.Type()) {
		if name := field.Tag.Get("tfsdk"); name != "" {
			fields[name] = value.FieldByIndex(field.Index)
		}
	}
	return fields
}

func modelOf[M any](ctx context.Context, config tfsdk.Config, diags *diag.Diagnostics) (model M) {
	var object types.Object
	diags.Append(config.Get(ctx, &object)...)
	fields := fieldsOf(&model)
	for name, value := range object.Attributes() {
		fields[name].Set(reflect.ValueOf(value))
	}
	return model
}

func objectOf[M any](ctx context.Context, model M) types.Object {
	values, valueTypes := map[string]attr.Value{}, map[string]attr.Type{}
	for name, field := range fieldsOf(&model) {
		values[name], _ = reflect.TypeAssert[attr.Value](field)
		valueTypes[name] = values[name].Type(ctx)
	}
	return types.ObjectValueMust(valueTypes, values)
}
