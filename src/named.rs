//! Enums whose variants have a spelling in a file or a message.

/// Declares an enum with `Variant = "spelling"`, so that no second list has to be kept in step with it.
macro_rules! named_enum {
    ($(#[$meta:meta])* $vis:vis enum $type:ident { $($(#[$own:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$meta])*
        $vis enum $type { $($(#[$own])* $variant),* }

        #[allow(dead_code, reason = "most are only read, or only written")]
        impl $type {
            /// Each variant in order, after its spelling.
            pub const NAMED: [(&'static str, $type); [$($name),*].len()] = [$(($name, $type::$variant)),*];

            /// Its spelling.
            pub fn name(self) -> &'static str {
                match self { $($type::$variant => $name),* }
            }

            /// The first variant with this spelling.
            pub fn from_name(name: &str) -> Option<$type> {
                $type::NAMED.into_iter().find(|row| row.0 == name).map(|row| row.1)
            }
        }
    };
}
pub(crate) use named_enum;
