//! The text of condition, update and projection expressions, turned into trees.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::LazyLock;

use itertools::Itertools;

use super::condition::{Comparator, Condition, Operand};
use super::update::{Action, Change, Term, Update};
use super::value::{Attribute, Item, Path, Step};

const MAX_EXPRESSION_BYTES: usize = 4096;
const MAX_IN_OPERANDS: usize = 100;
/// Far above real use, and low enough to keep the recursion on the stack.
const MAX_DEPTH: usize = 100;

/// The list in the DynamoDB developer guide, "Reserved words in DynamoDB".
static RESERVED: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    include_str!("reserved_words.txt")
        .split_whitespace()
        .collect()
});

type Parsed<T> = Result<T, String>;

/// The `#names` and `:values` of one request. Each must be used by one of its expressions.
pub struct Placeholders {
    names: BTreeMap<String, String>,
    values: Item,
    used: BTreeSet<String>,
}

impl Placeholders {
    pub fn new(names: Option<BTreeMap<String, String>>, values: Option<Item>) -> Parsed<Self> {
        if names.as_ref().is_some_and(BTreeMap::is_empty) {
            return Err("ExpressionAttributeNames must not be empty".into());
        }
        if values.as_ref().is_some_and(Item::is_empty) {
            return Err("ExpressionAttributeValues must not be empty".into());
        }
        let values = values.unwrap_or_default();
        values.values().try_for_each(|value| value.check(1))?;
        Ok(Self {
            names: names.unwrap_or_default(),
            values,
            used: BTreeSet::new(),
        })
    }

    /// `field` is the request's name for the expression, which errors repeat.
    pub fn condition(&mut self, field: &str, text: &str) -> Parsed<Condition> {
        self.parse(field, text, |parser| parser.disjunction())
    }

    pub fn update(&mut self, text: &str) -> Parsed<Update> {
        self.parse("UpdateExpression", text, |parser| parser.update())
    }

    pub fn projection(&mut self, text: &str) -> Parsed<Vec<Path>> {
        self.parse("ProjectionExpression", text, |parser| {
            let paths = parser.list(Parser::path)?;
            refuse_overlaps(&paths).map(|()| paths)
        })
    }

    pub fn all_used(&self) -> Parsed<()> {
        let names: Vec<_> = self.names.keys().collect();
        for (field, keys) in [("Names", names), ("Values", self.values.keys().collect())] {
            let unused = keys
                .into_iter()
                .filter(|key| !self.used.contains(*key))
                .join(", ");
            if !unused.is_empty() {
                return Err(format!(
                    "Value provided in ExpressionAttribute{field} unused in expressions: keys: {{{unused}}}"
                ));
            }
        }
        Ok(())
    }

    fn parse<T>(
        &mut self,
        field: &str,
        text: &str,
        rule: fn(&mut Parser) -> Parsed<T>,
    ) -> Parsed<T> {
        let parsed = if text.len() > MAX_EXPRESSION_BYTES {
            Err("Expression size has exceeded the maximum allowed size".into())
        } else if text.trim().is_empty() {
            Err("The expression can not be empty;".into())
        } else {
            let mut parser = Parser {
                tokens: tokens(text),
                position: 0,
                depth: 0,
                placeholders: self,
            };
            rule(&mut parser).and_then(|tree| match parser.peek(0) {
                "" => Ok(tree),
                _ => Err(parser.syntax_error()),
            })
        };
        parsed.map_err(|reason| format!("Invalid {field}: {reason}"))
    }
}

fn tokens(text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = if is_word(first) || first == '#' || first == ':' {
            rest[1..]
                .find(|c| !is_word(c))
                .map_or(rest.len(), |end| end + 1)
        } else if ["<>", "<=", ">="].iter().any(|sign| rest.starts_with(sign)) {
            2
        } else {
            first.len_utf8()
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}

fn refuse_overlaps(paths: &[Path]) -> Parsed<()> {
    let sorted: Vec<_> = paths.iter().sorted().collect();
    match sorted.windows(2).find(|pair| pair[0].overlaps(pair[1])) {
        Some(pair) => Err(format!(
            "Two document paths overlap with each other; must remove or rewrite one of these paths; path: [{}]",
            pair[0].root
        )),
        None => Ok(()),
    }
}

fn wrong_type(operator: &str, value: &Attribute) -> String {
    format!(
        "Incorrect operand type for operator or function; operator or function: {operator}, operand type: {}",
        value.type_name()
    )
}

struct Parser<'a> {
    tokens: Vec<&'a str>,
    position: usize,
    depth: usize,
    placeholders: &'a mut Placeholders,
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> &'a str {
        self.tokens
            .get(self.position + ahead)
            .copied()
            .unwrap_or_default()
    }

    fn take(&mut self, token: &str) -> bool {
        let found = self.peek(0).eq_ignore_ascii_case(token);
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.take(token) {
            Ok(())
        } else {
            Err(self.syntax_error())
        }
    }

    fn syntax_error(&self) -> String {
        let token = self.tokens.get(self.position).unwrap_or(&"<EOF>");
        let near = self
            .tokens
            .iter()
            .skip(self.position.saturating_sub(1))
            .take(3)
            .join(" ");
        format!("Syntax error; token: \"{token}\", near: \"{near}\"")
    }

    /// Takes `name(`, where a function call stands next.
    fn function(&mut self) -> Option<&'a str> {
        let name = self.peek(0);
        let is_call = self.peek(1) == "(" && name.starts_with(|c: char| c.is_ascii_alphabetic());
        self.position += if is_call { 2 } else { 0 };
        is_call.then_some(name)
    }

    fn nested<T>(&mut self, rule: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(format!(
                "The expression is nested more than {MAX_DEPTH} levels deep"
            ));
        }
        self.depth += 1;
        let tree = rule(self);
        self.depth -= 1;
        tree
    }

    fn separated<T>(
        &mut self,
        separator: &str,
        rule: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.take(separator) {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    fn list<T>(&mut self, rule: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.separated(",", rule)
    }

    fn name(&mut self) -> Parsed<String> {
        let token = self.peek(0);
        let name = if token.starts_with('#') {
            self.placeholders.used.insert(token.into());
            self.placeholders.names.get(token).cloned().ok_or_else(|| {
                format!("An expression attribute name used in the document path is not defined; attribute name: {token}")
            })?
        } else if !token.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return Err(self.syntax_error());
        } else if RESERVED.contains(token.to_ascii_uppercase().as_str()) {
            return Err(format!(
                "Attribute name is a reserved keyword; reserved keyword: {token}"
            ));
        } else {
            token.into()
        };
        self.position += 1;
        Ok(name)
    }

    fn path(&mut self) -> Parsed<Path> {
        let mut path = Path {
            root: self.name()?,
            steps: Vec::new(),
        };
        loop {
            if self.take(".") {
                path.steps.push(Step::Name(self.name()?));
            } else if self.take("[") {
                path.steps.push(Step::Index(
                    self.peek(0).parse().map_err(|_| self.syntax_error())?,
                ));
                self.position += 1;
                self.expect("]")?;
            } else {
                return Ok(path);
            }
        }
    }

    fn value(&mut self) -> Parsed<Attribute> {
        let token = self.peek(0);
        if !token.starts_with(':') {
            return Err(self.syntax_error());
        }
        self.position += 1;
        self.placeholders.used.insert(token.into());
        self.placeholders.values.get(token).cloned().ok_or_else(|| {
            format!("An expression attribute value used in expression is not defined; attribute value: {token}")
        })
    }

    fn operand(&mut self) -> Parsed<Operand> {
        match self.function() {
            Some("size") => {
                let path = self.path()?;
                self.expect(")").map(|()| Operand::Size(path))
            }
            Some(other) => Err(format!("Invalid function name; function: {other}")),
            None if self.peek(0).starts_with(':') => self.value().map(Operand::Value),
            None => self.path().map(Operand::Path),
        }
    }

    fn disjunction(&mut self) -> Parsed<Condition> {
        let one_or =
            |mut parts: Vec<Condition>, join: fn(Vec<Condition>) -> Condition| match parts.len() {
                1 => parts.remove(0),
                _ => join(parts),
            };
        let groups = self.separated("OR", |parser| parser.separated("AND", Self::negation))?;
        let groups = groups
            .into_iter()
            .map(|group| one_or(group, Condition::All));
        Ok(one_or(groups.collect(), Condition::Any))
    }

    fn negation(&mut self) -> Parsed<Condition> {
        if self.take("NOT") {
            return Ok(Condition::Not(Box::new(self.nested(Self::negation)?)));
        }
        if self.take("(") {
            let inner = self.nested(Self::disjunction)?;
            if matches!(inner, Condition::Group(_)) {
                return Err("The expression has redundant parentheses;".into());
            }
            return self.expect(")").map(|()| Condition::Group(Box::new(inner)));
        }
        if self.peek(0) != "size"
            && let Some(function) = self.function()
        {
            let predicate = self.predicate(function)?;
            return self.expect(")").map(|()| predicate);
        }
        self.comparison()
    }

    fn predicate(&mut self, function: &str) -> Parsed<Condition> {
        let comparator = match function {
            "attribute_exists" => return self.path().map(Condition::Exists),
            "attribute_not_exists" => {
                return Ok(Condition::Not(Box::new(Condition::Exists(self.path()?))));
            }
            "attribute_type" => Comparator::HasType,
            "begins_with" => Comparator::BeginsWith,
            "contains" => Comparator::Contains,
            other => return Err(format!("Invalid function name; function: {other}")),
        };
        let subject = self.operand()?;
        self.expect(",")?;
        self.compared(subject, comparator, function)
    }

    fn comparison(&mut self) -> Parsed<Condition> {
        let subject = self.operand()?;
        if self.take("BETWEEN") {
            let low = self.operand()?;
            self.expect("AND")?;
            let high = self.operand()?;
            if let (Operand::Value(low), Operand::Value(high)) = (&low, &high)
                && low > high
            {
                return Err("The BETWEEN operator requires upper bound to be greater than or equal to lower bound".into());
            }
            return Ok(Condition::Between(subject, low, high));
        }
        if self.take("IN") {
            self.expect("(")?;
            let choices = self.list(Self::operand)?;
            if choices.len() > MAX_IN_OPERANDS {
                return Err("The IN operator is provided with too many operands".into());
            }
            return self.expect(")").map(|()| Condition::In(subject, choices));
        }
        let sign = self.peek(0);
        let comparator = match sign {
            "=" => Comparator::Equal,
            "<>" => Comparator::NotEqual,
            "<" => Comparator::Less,
            "<=" => Comparator::AtMost,
            ">" => Comparator::Greater,
            ">=" => Comparator::AtLeast,
            _ => return Err(self.syntax_error()),
        };
        self.position += 1;
        self.compared(subject, comparator, sign)
    }

    fn compared(
        &mut self,
        subject: Operand,
        comparator: Comparator,
        operator: &str,
    ) -> Parsed<Condition> {
        match self.operand()? {
            Operand::Value(value) if !comparator.accepts(&value) => {
                Err(wrong_type(operator, &value))
            }
            object => Ok(Condition::Compare(subject, comparator, object)),
        }
    }

    fn update(&mut self) -> Parsed<Update> {
        let mut actions = Vec::new();
        let mut sections = BTreeSet::new();
        while !self.peek(0).is_empty() {
            let section = self.peek(0).to_ascii_uppercase();
            let rule: fn(&mut Self) -> Parsed<Change> = match section.as_str() {
                "SET" => Self::assignment,
                "REMOVE" => |_| Ok(Change::Remove),
                "ADD" => |parser| {
                    parser
                        .value_of("ADD", &["N", "SS", "NS", "BS"])
                        .map(Change::Add)
                },
                "DELETE" => |parser| {
                    parser
                        .value_of("DELETE", &["SS", "NS", "BS"])
                        .map(Change::Delete)
                },
                _ => return Err(self.syntax_error()),
            };
            if !sections.insert(section.clone()) {
                return Err(format!(
                    "The \"{section}\" section can only be used once in an update expression;"
                ));
            }
            self.position += 1;
            loop {
                actions.push(Action {
                    path: self.path()?,
                    change: rule(self)?,
                });
                if !self.take(",") {
                    break;
                }
            }
        }
        let update = Update { actions };
        refuse_overlaps(&update.paths()).map(|()| update)
    }

    fn value_of(&mut self, operator: &str, types: &[&str]) -> Parsed<Attribute> {
        let value = self.value()?;
        if types.contains(&value.type_name()) {
            Ok(value)
        } else {
            Err(wrong_type(operator, &value))
        }
    }

    fn assignment(&mut self) -> Parsed<Change> {
        self.expect("=")?;
        let left = self.term()?;
        Ok(Change::Set(if self.take("+") {
            Term::Sum(Box::new([left, self.term()?]))
        } else if self.take("-") {
            Term::Difference(Box::new([left, self.term()?]))
        } else {
            left
        }))
    }

    fn term(&mut self) -> Parsed<Term> {
        let call = match self.function() {
            Some("if_not_exists") => {
                let path = self.path()?;
                self.expect(",")?;
                Term::IfNotExists(path, Box::new(self.nested(Self::term)?))
            }
            Some("list_append") => {
                let head = self.nested(Self::term)?;
                self.expect(",")?;
                Term::Append(Box::new([head, self.nested(Self::term)?]))
            }
            Some(other) => {
                return Err(format!(
                    "The function is not allowed in an update expression; function: {other}"
                ));
            }
            None if self.peek(0).starts_with(':') => return self.value().map(Term::Value),
            None => return self.path().map(Term::Path),
        };
        self.expect(")").map(|()| call)
    }
}
