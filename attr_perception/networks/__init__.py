"""GlideNet, VADN and their layers."""
