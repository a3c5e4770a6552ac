// Op definitions for mlir-tblgen, which needs only MLIR's own headers for them.

{{ prelude }}
{%- for dialect in dialects %}
def {{ dialect.prefix }}_Dialect : Dialect {
  let name = {{ dialect.name }};
  let cppNamespace = "::{{ dialect.prefix|lower }}";
}
class {{ dialect.prefix }}_Op<string mnemonic, list<Trait> traits = []>
    : Op<{{ dialect.prefix }}_Dialect, mnemonic, traits>;
{% endfor %}
{%- for op in ops %}
def {{ op.record }} : {{ op.prefix }}_Op<{{ op.name }}, [{{ op.traits|join(", ") }}]> {
  {%- for (field, value) in op.settings %}
  let {{ field }} = {{ value }};
  {%- endfor %}
  {%- for dag in op.dags if !dag.items.is_empty() %}
  let {{ dag.field }} = ({{ dag.operator }}
    {{ dag.items|join(",\n    ") }}
  );
  {%- endfor %}
  {%- for field in op.derived %}
  {{ field }};
  {%- endfor %}
}
{% endfor -%}
