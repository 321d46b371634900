[(line_comment) (block_comment)] @comment
[(string_literal) (multiline_string_literal)] @string
(interpolation) @code

(function_declaration name: (_) @definition.function)
(class_declaration name: (_) @definition.class)
(object_declaration name: (_) @definition.class)
(import) @import
(import "*") @import.all
(delegation_specifiers) @inherits
(package_header) @package
