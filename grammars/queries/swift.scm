[(comment) (multiline_comment)] @comment
[(line_string_literal) (multi_line_string_literal) (raw_string_literal) (regex_literal)] @string
(interpolated_expression) @code

(function_declaration name: (simple_identifier) @definition.function)
(class_declaration name: (_) @definition.class)
(protocol_declaration name: (_) @definition.class)
(import_declaration) @import.all
(inheritance_specifier) @inherits
(source_file) @package
