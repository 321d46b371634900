// The loader entry of this package. While it is active, dsh serves client.js to the page.

export function apply() {}
